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
        Known.Fill();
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
                Work.IsRehearsal = words[0] == "rehearse";
                Run(Work.IsRehearsal ? words[1..] : words);
            }
            Console.WriteLine($"done {(long)typeof(Known).TypeHandle.Value:x}");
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

    /// <summary>Whether to run the same async code, with samples that belong to no side.</summary>
    public static bool IsRehearsal { get; set; }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public static long On(bool isLeft, Action? action = null) =>
        IsRehearsal ? Spin(action) : isLeft ? OnLeft(action) : OnRight(action);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long OnLeft(Action? action) => 1 + Spin(action);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long OnRight(Action? action) => 2 + Spin(action);

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static long Spin(Action? action)
    {
        action?.Invoke();
        long state = 1;
        for (int i = 0; i < 200_000; i++)
        {
            state = (state * 31) + (state >> 7) + i;
        }
        return state;
    }
}
