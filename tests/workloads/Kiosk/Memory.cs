using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Kiosk;

/// <summary>40 bytes, on both runtimes.</summary>
internal sealed class Order(long id)
{
    public long Id { get; } = id;

    public long Price { get; set; }

    public long Count { get; set; }
}

internal static class Memory
{
    public static object? Last { get; private set; }

    /// <summary>Induces GCs from two methods, one of them on a thread of its own.</summary>
    public static string Collect(int byCache, int byJanitor) => CountCollections(() =>
    {
        TrimCache(byCache);
        var janitor = new Thread(() => Sweep(byJanitor)) { Name = "janitor" };
        janitor.Start();
        janitor.Join();
    });

    /// <summary>Each round makes 30,000 orders and 15,000 lists on average, and one buffer.</summary>
    public static string Allocate(int rounds)
    {
        var random = new Random(1);
        long orders = 0, lists = 0;
        string collections = CountCollections(() =>
        {
            for (int i = 0; i < rounds; i++)
            {
                orders += MakeOrders(random.Next(20_000, 40_000));
                lists += MakeLists(random.Next(10_000, 20_000));
                MakeBuffer();
            }
        });
        return $"{orders} {lists} {collections}";
    }

    public static int MakeLarge()
    {
        object[] all =
        [
            new Order[20_000], new KeyValuePair<int, Order>[10_000], new List<string>[20_000],
            new double[200, 100], new string('x', 50_000),
        ];
        Last = all;
        return all.Length;
    }

    /// <summary>Collects <paramref name="count"/> times, while another thread keeps calling.</summary>
    public static string Churn(int count) => CountCollections(() =>
    {
        int rounds = 0, left = count;
        var caller = new Thread(() =>
        {
            while (Volatile.Read(ref left) > 0)
            {
                Cpu.Fibonacci(20);
                Interlocked.Increment(ref rounds);
            }
        })
        { Name = "caller" };
        caller.Start();
        do
        {
            // GCs with no gap between them would leave the other thread almost no time.
            for (int awaited = Volatile.Read(ref rounds) + 2; Volatile.Read(ref rounds) < awaited;)
            {
                Thread.Yield();
            }
            TrimCache(1);
        }
        while (Interlocked.Decrement(ref left) > 0);
        caller.Join();
    });

    /// <summary>The runtime's counts for the youngest generation and for the oldest.</summary>
    private static string CountCollections(Action job)
    {
        int youngest = GC.CollectionCount(0), oldest = GC.CollectionCount(GC.MaxGeneration);
        job();
        return $"{GC.CollectionCount(0) - youngest} {GC.CollectionCount(GC.MaxGeneration) - oldest}";
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void TrimCache(int count)
    {
        for (int i = 0; i < count; i++)
        {
            GC.Collect();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Sweep(int count)
    {
        for (int i = 0; i < count; i++)
        {
            GC.Collect(0);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int MakeOrders(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Last = new Order(i);
        }
        return count;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int MakeLists(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Last = new List<Order>();
        }
        return count;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void MakeBuffer() => Last = new byte[1_000_000];
}
