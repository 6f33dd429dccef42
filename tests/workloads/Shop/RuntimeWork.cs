using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Keeps the runtime's native code busy with one kind of work after another.</summary>
    public static void WorkInRuntime(string kinds, double seconds)
    {
        foreach (string kind in kinds.Split(','))
        {
            Action<Stopwatch, double> work = kind switch
            {
                "allocate" => RuntimeWork.Allocate,
                "throw" => RuntimeWork.Throw,
                "lock" => (_, time) => RuntimeWork.Contend(time),
                _ => RuntimeWork.Collect,
            };
            work(Stopwatch.StartNew(), seconds);
        }
    }
}

internal static class RuntimeWork
{
    private static readonly object Gate = new();

    public static object? Last { get; private set; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Allocate(Stopwatch clock, double seconds)
    {
        while (clock.Elapsed.TotalSeconds < seconds)
        {
            for (int i = 0; i < 1000; i++)
            {
                Last = new object();
                Last = new byte[i];
                Last = new string[i % 32];
                Last = new string('x', i % 64);
                Last = i;
            }
            Last = new byte[100_000];
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Throw(Stopwatch clock, double seconds)
    {
        while (clock.Elapsed.TotalSeconds < seconds)
        {
            Rethrows.Catch(Rethrows.Bare);
        }
    }

    /// <summary>The seconds are CPU time, as threads that yield get little on a busy machine.</summary>
    public static void Contend(double seconds)
    {
        var rivals = new Thread[4];
        using var done = new CancellationTokenSource();
        double end = Cpu.SecondsUsed() + seconds;
        for (int i = 0; i < rivals.Length; i++)
        {
            (rivals[i] = new Thread(() => Lock(done.Token))).Start();
        }
        while (Cpu.SecondsUsed() < end)
        {
            Thread.Sleep(50);
        }
        done.Cancel();
        Array.ForEach(rivals, rival => rival.Join());
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Collect(Stopwatch clock, double seconds)
    {
        while (clock.Elapsed.TotalSeconds < seconds)
        {
            GC.Collect();
        }
    }

    /// <summary>It yields with the lock held, so that others wait even on one CPU.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Lock(CancellationToken done)
    {
        while (!done.IsCancellationRequested)
        {
            for (int i = 0; i < 100; i++)
            {
                lock (Gate)
                {
                    if (Cpu.Spin(20) != 0 && i == 0)
                    {
                        Thread.Yield();
                    }
                }
            }
        }
    }
}
