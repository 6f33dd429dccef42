using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.Json;
using System.Threading.Tasks;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Runs a good deal of generic code.</summary>
    public static int UseLibraries() =>
        JsonSerializer.Serialize(Enumerable.Range(0, 9).ToDictionary(n => n, n => new Money(n))).Length;

    /// <summary>Spends some time under one method of each shape that C# can make.</summary>
    public static void ShowShapes()
    {
        Shapes.Plain();
        Shapes.Identity(1L);
        Shapes.Identity("text");
        Shapes.Identity(new KeyValuePair<string, Money>());
        new Box<Money>().Put([], new int[1, 1], out _);
        Box<byte>.Lid<string>.Close<double?>(1, "", null);
        Shapes.PayAsync().Wait();
        _ = Shapes.Items().Count();
        Shapes.Closures(1);
        Shapes.Funclets();
        Shapes.SortNatively();
        _ = Enumerable.Range(0, 1).Select(_ => Clock.Pass()).ToList();
    }
}

internal static class Clock
{
    /// <summary>Keeps a CPU busy for long enough to be sampled.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Pass()
    {
        for (int i = 0; i < 25; i++)
        {
            Cpu.Spin(2_000_000);
        }
        return 1;
    }
}

internal readonly record struct Money(long Cents);

internal sealed class Box<T>
{
    private readonly int size = 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public int Put(List<T> items, int[,] grid, out T? first)
    {
        first = items.FirstOrDefault();
        return Clock.Pass() + grid.Length + size;
    }

    internal static class Lid<TLabel>
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Close<TSeal>(T item, TLabel label, TSeal seal) =>
            Clock.Pass() + HashCode.Combine(item, label, seal);
    }
}

/// <summary>Each "at:" comment marks a line that the tests expect in a profile.</summary>
internal static unsafe partial class Shapes
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Plain()
    {
        Clock.Pass(); // at: first
        Clock.Pass(); // at: second
        return 2;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static T Identity<T>(T value)
    {
        Clock.Pass(); // at: generic
        return value;
    }

    public static IEnumerable<int> Items()
    {
        Clock.Pass(); // at: iterator
        yield return 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Closures(int bonus)
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        int Tax(int amount) => Clock.Pass() + amount + bonus;

        Func<int> lambda = [MethodImpl(MethodImplOptions.NoInlining)] () => Clock.Pass() + 1;
        return Tax(1) + lambda();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Funclets()
    {
        try
        {
            throw new InvalidOperationException();
        }
        catch (InvalidOperationException)
        {
            Clock.Pass(); // at: catch
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int SortNatively()
    {
        int* pair = stackalloc int[] { 2, 1 };
        Sort(pair, 2, sizeof(int), &Compare);
        return pair[0];
    }

    [UnmanagedCallersOnly]
    private static int Compare(int* a, int* b) => Clock.Pass() * (*a - *b);

    [DllImport("libc.so.6", EntryPoint = "qsort")]
    private static extern void Sort(int* items, nuint count, nuint size, delegate* unmanaged<int*, int*, int> compare);
}

internal static partial class Shapes
{
    public static async Task PayAsync()
    {
        await Task.Yield();
        Clock.Pass(); // at: async
    }
}
