using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Runs loops that on-stack replacement takes over, in frames of several shapes.</summary>
    public static long Loop(double seconds)
    {
        long sum = 0;
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds;)
        {
            sum += Loops.RunEach(300_000);
        }
        return sum;
    }
}

/// <summary>
/// The callers are optimized at once, so they have no frame pointer. Their frames differ in size,
/// so each loop starts on top of what looks like a frame of the other caller.
/// </summary>
internal static unsafe class Loops
{
    private const MethodImplOptions Optimized = MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long RunEach(int steps) =>
        Deep(steps, 1) + ToLeaf(steps) + Deep(steps, 1) + ToCalling(steps) + ToLarge(steps) + ToEndless(steps);

    [MethodImpl(Optimized)]
    private static long Deep(int steps, long a) => Decoy() + steps + a;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Decoy() => 1;

    [MethodImpl(Optimized)]
    private static long ToLeaf(int steps) => Leaf(steps) + 1;

    [MethodImpl(Optimized)]
    private static long ToCalling(int steps) => Calling(steps) + 1;

    [MethodImpl(Optimized)]
    private static long ToLarge(int steps) => Large(steps) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long ToEndless(int steps)
    {
        try
        {
            return Endless(steps);
        }
        catch (OverflowException)
        {
            return 0;
        }
    }

    /// <summary>It saves no register.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Leaf(int steps)
    {
        long state = 1;
        for (int i = 0; i < steps; i++)
        {
            state = (state * 6364136223846793005) ^ i;
        }
        return state;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Calling(int steps)
    {
        long state = 1;
        for (int i = 0; i < steps / 2; i++)
        {
            state = (state * 31) + Decoy();
        }
        return state;
    }

    private struct Page
    {
        public fixed long Words[600];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Large(int steps)
    {
        Page page = default;
        for (int i = 0; i < steps; i++)
        {
            page.Words[i % 600] += i;
        }
        return page.Words[1];
    }

    /// <summary>It has no epilogue.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Endless(int steps)
    {
        for (long state = 1, left = int.MaxValue - steps; ; left = checked((int)left + 1))
        {
            state = (state * 6364136223846793005) ^ left;
            Last = state;
        }
    }

    public static long Last { get; private set; }
}
