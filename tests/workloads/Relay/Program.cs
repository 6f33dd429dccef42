using System;
using System.Diagnostics;
using System.Globalization;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading.Tasks;

namespace Relay;

/// <summary>
/// Each line of input has seconds and names of <see cref="Patterns"/>. Two sides run those at the
/// same time. Each side spins in a method of its own, which shows whose chain a sample must have.
/// </summary>
internal static class Program
{
    private static void Main()
    {
        Work.Kept = Known.Instance;
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            string[] words = line.Split(' ');
            if (words[0] == "collectible")
            {
                var context = new AssemblyLoadContext(null, isCollectible: true);
                context.LoadFromAssemblyPath(typeof(Program).Assembly.Location).GetType("Relay.Program")!
                    .GetMethod(nameof(Run))!.Invoke(null, [words[1..]]);
            }
            else
            {
                Run(words);
            }
            Console.WriteLine("done");
        }
    }

    public static void Run(string[] words)
    {
        Func<bool, Task>[] patterns = words.Skip(1)
            .Select(name => typeof(Patterns).GetMethod(name)!.CreateDelegate<Func<bool, Task>>())
            .ToArray();
        Sides.Both(patterns, double.Parse(words[0], CultureInfo.InvariantCulture)).Wait();
    }
}

internal static class Sides
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Both(Func<bool, Task>[] patterns, double seconds)
    {
        await Task.Yield();
        await Task.WhenAll(Left(patterns, seconds), Right(patterns, seconds)); // at: both
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task Left(Func<bool, Task>[] patterns, double seconds)
    {
        await Task.Yield();
        var clock = Stopwatch.StartNew();
        do
        {
            for (int i = 0; i < patterns.Length; i++)
            {
                await patterns[i](true); // at: left
            }
        }
        while (clock.Elapsed.TotalSeconds < seconds);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task Right(Func<bool, Task>[] patterns, double seconds)
    {
        await Task.Yield();
        var clock = Stopwatch.StartNew();
        do
        {
            for (int i = 0; i < patterns.Length; i++)
            {
                await patterns[i](false); // at: right
            }
        }
        while (clock.Elapsed.TotalSeconds < seconds);
    }
}

/// <summary>Spins in the method of a side.</summary>
internal static class Work
{
    public static object? Kept { get; set; }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static long On(bool isLeft, Action? action = null) => isLeft ? OnLeft(action) : OnRight(action);

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static long OnLeft(Action? action)
    {
        action?.Invoke();
        long state = 1;
        for (int i = 0; i < 200_000; i++)
        {
            state = (state * 31) + (state >> 7) + i;
        }
        return state;
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static long OnRight(Action? action)
    {
        action?.Invoke();
        long state = 2;
        for (int i = 0; i < 200_000; i++)
        {
            state = (state * 37) + (state >> 5) + i;
        }
        return state;
    }
}

/// <summary>What a reader of fields and statics must find.</summary>
internal static class Known
{
    public static readonly Derived Instance = new();
    public static long Number = Environment.TickCount64 > 0 ? 1234567 : 0;

    internal class Base
    {
        public const int Constant = 5;
        public static int Shared = 9;
        public long Inherited = 77;
    }

    internal sealed class Derived : Base
    {
        public byte Small = 1;
        public Pair Inner = new() { First = 11, Second = 22 };
        public string Text = "known";
    }

    internal struct Pair
    {
        public long First, Second;
    }
}
