using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

internal static partial class Jobs
{
    private static List<Order>? keptOrders;

    public static bool IsServerGc() => GCSettings.IsServerGC;

    /// <summary>Induces GCs from two methods, one of them on a thread of its own.</summary>
    public static int Collect(int byCache, int byJanitor)
    {
        int before = GC.CollectionCount(0);
        Memory.TrimCache(byCache);
        var janitor = new Thread(() => Memory.Sweep(byJanitor)) { Name = "janitor" };
        janitor.Start();
        janitor.Join();
        return GC.CollectionCount(0) - before;
    }

    /// <summary>Returns the bytes that each of three methods allocated, by the runtime's count.</summary>
    public static string Allocate(int rounds)
    {
        var random = new Random(1);
        long orders = 0, lists = 0, buffers = 0;
        for (int i = 0; i < rounds; i++)
        {
            orders += Measure(Memory.MakeOrders, random.Next(20_000, 40_000));
            lists += Measure(Memory.MakeLists, random.Next(10_000, 20_000));
            buffers += Measure(Memory.MakeBuffers, 1);
        }
        return $"{orders} {lists} {buffers}";
    }

    public static int MakeArrays() => Arrays.Make(100_000);

    public static void AllocateSmall(int count) => Memory.MakeOrders(count);

    /// <summary>Collects a large heap again and again, while other threads keep calling.</summary>
    public static int CollectLargeHeap(double seconds, int busyThreads)
    {
        List<Order> live = Enumerable.Range(0, 200_000).Select(id => new Order(id, 0, 0)).ToList();
        var clock = Stopwatch.StartNew();
        List<Thread> threads = Enumerable.Range(0, busyThreads).Select(_ => new Thread(() =>
        {
            while (clock.Elapsed.TotalSeconds < seconds)
            {
                Cpu.Fibonacci(20);
            }
        })).ToList();
        threads.ForEach(thread => thread.Start());
        do
        {
            GC.Collect(busyThreads > 0 ? 0 : 2);
        }
        while (clock.Elapsed.TotalSeconds < seconds);
        threads.ForEach(thread => thread.Join());
        return live.Count;
    }

    /// <summary>The same work however busy the machine is. Only the first call allocates.</summary>
    public static int CollectKeptOrders(int collections)
    {
        keptOrders ??= Enumerable.Range(0, 200_000).Select(id => new Order(id, 0, 0)).ToList();
        for (int i = 0; i < collections; i++)
        {
            GC.Collect();
        }

        return keptOrders.Count;
    }

    private static long Measure(Action<int> make, int count)
    {
        long before = GC.GetAllocatedBytesForCurrentThread();
        make(count);
        return GC.GetAllocatedBytesForCurrentThread() - before;
    }
}

/// <summary>40 bytes.</summary>
internal sealed record Order(long Id, long Price, long Count);

internal static class Memory
{
    public static object? Last { get; set; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void TrimCache(int count)
    {
        for (int i = 0; i < count; i++)
        {
            GC.Collect();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Sweep(int count)
    {
        for (int i = 0; i < count; i++)
        {
            GC.Collect(0);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void MakeOrders(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Last = new Order(i, 2, 3);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void MakeLists(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Last = new List<Order>();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void MakeBuffers(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Last = new byte[1_000_000];
        }
    }
}
