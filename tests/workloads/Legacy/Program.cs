using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Legacy;

/// <summary>For each line of input, causes each event. Answers with the bytes of its orders.</summary>
internal static class Program
{
    private static readonly object Gate = new();

    public static object? Last { get; private set; }

    private static void Main()
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is not null)
        {
            Burn();
            Collect();
            Fail();
            MakeTables();
            Contend();
            long before = GC.GetAllocatedBytesForCurrentThread();
            MakeOrders();
            Console.WriteLine($"done {GC.GetAllocatedBytesForCurrentThread() - before}");
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Burn()
    {
        long state = 1;
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < 500;)
        {
            for (int i = 0; i < 100_000; i++)
            {
                state = (state * 31) + i;
            }
        }
        Last = state;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Collect()
    {
        for (int i = 0; i < 7; i++)
        {
            GC.Collect();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Fail()
    {
        for (int i = 0; i < 9; i++)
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
    private static void MakeTables()
    {
        for (int i = 0; i < 3; i++)
        {
            Last = new int[30_000];
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void MakeOrders()
    {
        for (int i = 0; i < 1_000_000; i++)
        {
            Last = new Order();
        }
    }

    private static void Contend()
    {
        var waiter = new Thread(Wait);
        lock (Gate)
        {
            long contentions = Monitor.LockContentionCount;
            waiter.Start();
            while (Monitor.LockContentionCount == contentions)
            {
                Thread.Sleep(1);
            }
            Thread.Sleep(100);
        }
        waiter.Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Wait()
    {
        lock (Gate)
        {
            Last = null;
        }
    }
}

internal sealed class Order
{
}
