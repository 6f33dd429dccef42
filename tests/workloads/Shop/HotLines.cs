using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Runs loops whose time is their own. With few steps, none is replaced on the stack.</summary>
    public static long RunHotLines(int steps, double seconds)
    {
        var prices = new List<int>(new int[steps]);
        long sum = 0;
        for (double end = Cpu.SecondsUsed() + seconds; Cpu.SecondsUsed() < end;)
        {
            for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 50;)
            {
                sum += HotLines.HashAsync(steps).Result + HotLines.Mix(steps);
                sum += HotLines.TotalAsync(prices).Result + HotLines.DrawAsync(steps).Result;
            }
        }
        return sum;
    }
}

internal static class HotLines
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<long> HashAsync(int steps)
    {
        await Task.CompletedTask; // at: first of HashAsync
        long state = steps;
        for (int i = 0; i < steps; i++)
        {
            state = (((state * 6364136223846793005) ^ i) * 1442695040888963407) % 1000003; // at: HashAsync
        }
        await Task.CompletedTask;
        return state;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Mix(int steps)
    {
        long state = steps;
        for (int i = 0; i < steps; i++)
        {
            state = Scramble(state, i); // at: Mix
        }
        return state;
    }

    /// <summary>The JIT guesses the list's class, and inlines its indexer behind a test.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    [SuppressMessage("Performance", "CA1859", Justification = "The call must be virtual.")]
    public static async Task<long> TotalAsync(IList<int> prices)
    {
        await Task.CompletedTask;
        long total = 1;
        for (int i = 0, count = prices.Count; i < count; i++)
        {
            total = ((total * 31) + prices[i]) % 1000003; // at: TotalAsync
        }
        return total;
    }

    /// <summary>The JIT puts most of the inlined code after the loop's condition.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task<long> DrawAsync(int steps)
    {
        await Task.CompletedTask;
        double total = 1;
        for (uint i = 0; i < steps; i++)
        {
            total += ((ulong)(total * 1.5) % 1000) + (uint)Random.Shared.Next(5); // at: DrawAsync
        }
        return (long)total;
    }

    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    private static long Scramble(long state, int salt)
    {
        long mixed = (state * 6364136223846793005) ^ salt;
        return mixed * 1442695040888963407 % 1000003;
    }
}
