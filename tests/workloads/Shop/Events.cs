using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

internal static partial class Jobs
{
    public static void AllocateLarge(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Large.Tables();
            Large.Tables();
            Large.Others();
            Large.Pinned();
        }
    }

    /// <summary>Throws from two methods.</summary>
    public static void Throw(int timeouts, int rejections)
    {
        Faults.TimeOut(timeouts);
        Faults.Reject(rejections);
    }

    /// <summary>Does one thing as fast as it can, and returns how often.</summary>
    public static long Storm(string kind, double seconds)
    {
        Action step = kind switch
        {
            "exceptions" => () => Throw(3, 1),
            "rethrows" => () => Rethrows.Catch(Rethrows.Twice),
            "loh" => Large.Tables,
            "alloc" => () => Memory.MakeOrders(1000),
            _ => () => Memory.Sweep(1),
        };
        long count = 0;
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds; count++)
        {
            step();
        }
        return count;
    }

    /// <summary>Throws as fast as it can, with a GC and a large object now and then.</summary>
    public static void StormWithRareEvents(int rounds)
    {
        for (int i = 0; i < rounds; i++)
        {
            Storm("exceptions", 0.1);
            Memory.TrimCache(1);
            Large.Tables();
        }
    }

    /// <summary>Causes blocking, background and foreground GCs, for several reasons.</summary>
    public static void Churn(int rounds)
    {
        List<Order> live = Enumerable.Range(0, 400_000).Select(id => new Order(id, 0, 0)).ToList();
        for (int i = 0; i < rounds; i++)
        {
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            Memory.MakeOrders(500_000);
            Memory.MakeBuffers(40);
            GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);
            GC.Collect(1);
            GC.Collect(0, GCCollectionMode.Optimized);
        }
        Memory.TrimCache(1); // waits for a background GC
        GC.KeepAlive(live);
    }

    /// <summary>Returns by how much they raise the runtime's count of GCs.</summary>
    public static int EnterNoGcRegions(int count)
    {
        int before = GC.CollectionCount(0);
        for (int i = 0; i < count && GC.TryStartNoGCRegion(1_000_000); i++)
        {
            GC.EndNoGCRegion();
        }
        return GC.CollectionCount(0) - before;
    }

    public static void AllocateUntilCollected(int count)
    {
        for (int last = GC.CollectionCount(0) + count; GC.CollectionCount(0) < last;)
        {
            Memory.MakeOrders(1000);
        }
    }

    /// <summary>The GCs of generations 0, 1 and 2, and the nanoseconds paused if the runtime tells.</summary>
    public static string GcTotals()
    {
        var paused = (TimeSpan?)typeof(GC).GetMethod("GetTotalPauseDuration")?.Invoke(null, null);
        int[] counts = { GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2) };
        return $"{counts[0] - counts[1]} {counts[1] - counts[2]} {counts[2]} {paused?.Ticks * 100 ?? 0}";
    }

    /// <summary>Suspends the runtime for something that is no GC.</summary>
    public static void CountBytesPrecisely(int count)
    {
        for (int i = 0; i < count; i++)
        {
            _ = GC.GetTotalAllocatedBytes(precise: true);
        }
    }

    /// <summary>Waits for a lock that another thread holds, and returns the nanoseconds waited.</summary>
    public static long WaitForLock(string kind, int count, int milliseconds)
    {
        (Action enter, Action exit) = Waits.NewLock(kind);
        long waited = 0;
        for (int i = 0; i < count; i++)
        {
            using var held = new ManualResetEventSlim();
            long blockedAt = 0;
            var holder = new Thread(() =>
            {
                enter();
                long contentions = Monitor.LockContentionCount;
                held.Set();
                while (Monitor.LockContentionCount == contentions) // the waiter spins first
                {
                    Thread.Sleep(1);
                }
                blockedAt = Stopwatch.GetTimestamp();
                Thread.Sleep(milliseconds);
                exit();
            });
            holder.Start();
            held.Wait();
            waited += Waits.Enter(enter) - blockedAt;
            exit();
            holder.Join();
        }
        return waited;
    }

    /// <summary>Leaves a thread waiting for ever for a lock.</summary>
    public static void Deadlock()
    {
        (Action enter, _) = Waits.NewLock("Monitor");
        enter();
        var waiter = new Thread(() => Waits.Enter(enter)) { IsBackground = true };
        waiter.Start();
        while (!waiter.ThreadState.HasFlag(System.Threading.ThreadState.WaitSleepJoin))
        {
            Thread.Sleep(1);
        }
    }

    /// <summary>Sleeps often and briefly, then once for long. Returns the nanoseconds of each.</summary>
    public static string Sleep(int naps, int milliseconds) => $"{Waits.Nap(naps)} {Waits.Rest(milliseconds)}";
}

internal static class Large
{
    public static object? Last { get; private set; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Tables() => Last = new int[22_000];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Others()
    {
        Last = new string('x', 50_000);
        Last = new KeyValuePair<Order, long>[10_000];
        Last = new double[100, 200];
        Last = GC.AllocateUninitializedArray<byte>(100_000);
        Last = new byte[80_000];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Pinned()
    {
        Last = GC.AllocateArray<byte>(4096, pinned: true);
        Last = GC.AllocateArray<long>(20_000, pinned: true);
    }
}

internal sealed class RejectedException<T> : Exception
{
    public RejectedException()
        : base("a secret")
    {
    }
}

internal static class Faults
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void TimeOut(int count)
    {
        for (int i = 0; i < count; i++)
        {
            try
            {
                throw new TimeoutException();
            }
            catch (TimeoutException)
            {
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Reject(int count)
    {
        for (int i = 0; i < count; i++)
        {
            try
            {
                throw new RejectedException<Order>();
            }
            catch (RejectedException<Order>)
            {
            }
        }
    }
}

internal static class Waits
{
    /// <summary>Monitor, or from .NET 9 Lock.</summary>
    public static (Action Enter, Action Exit) NewLock(string kind)
    {
        if (kind == "Monitor")
        {
            object gate = new();
            return (() => Monitor.Enter(gate), () => Monitor.Exit(gate));
        }
        Type type = typeof(Monitor).Assembly.GetType("System.Threading.Lock")!;
        object instance = Activator.CreateInstance(type)!;
        Action Bind(string name) => type.GetMethod(name, BindingFlags.Public | BindingFlags.Instance)!.CreateDelegate<Action>(instance);
        return (Bind("Enter"), Bind("Exit"));
    }

    /// <summary>Returns when it had the lock.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Enter(Action enter)
    {
        enter();
        return Stopwatch.GetTimestamp();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Nap(int count)
    {
        long start = Stopwatch.GetTimestamp();
        for (int i = 0; i < count; i++)
        {
            Thread.Sleep(1);
        }
        return Stopwatch.GetTimestamp() - start;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Rest(int milliseconds)
    {
        long start = Stopwatch.GetTimestamp();
        Thread.Sleep(milliseconds);
        return Stopwatch.GetTimestamp() - start;
    }
}
