using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Checkout;

/// <summary>For each line of input, fails five orders and then takes others for a second.</summary>
internal static class Program
{
    private static void Main()
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is not null)
        {
            Cart.RunAsync().Wait();
            Console.WriteLine("done");
        }
    }
}

internal static class Cart
{
    public static long Total { get; private set; }

    public static async Task RunAsync()
    {
        for (int i = 0; i < 5; i++)
        {
            try
            {
                await FailAsync(i); // at: awaits
            }
            catch (TimeoutException)
            {
            }
        }
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < 1;)
        {
            Total += await PriceAsync(1);
            Total += await HoldAsync(1);
            Total += await Quote(1);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task FailAsync(int order)
    {
        await Task.Yield();
        GC.Collect(); // at: collects
        throw new TimeoutException($"order {order}"); // at: throws
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task<long> PriceAsync(int seed)
    {
        long before = Spin(seed); // at: before
        await Task.Yield();
        long after = Spin(seed); // at: after
        return before + after;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async ValueTask<T> HoldAsync<T>(T item)
    {
        await Task.Yield();
        long weight = Spin(2); // at: generic
        Total += weight;
        return item;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Task<long> Quote(int seed)
    {
        long price = Spin(seed); // at: task
        return Task.FromResult(price);
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    private static long Spin(long state)
    {
        for (int i = 0; i < 300_000; i++)
        {
            state = (state * 31) + (state >> 7) + i;
        }
        return state;
    }
}
