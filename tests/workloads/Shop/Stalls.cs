using System;
using System.Collections.Concurrent;
using System.Diagnostics;
using System.IO.Pipes;
using System.Net;
using System.Net.Sockets;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Leaves threads that switch as fast as they can, and eight that sleep for 1 ms.</summary>
    public static void MakeNoise()
    {
        AutoResetEvent ping = new(false), pong = new(false);
        Stalls.Repeat("ping", () => { ping.Set(); pong.WaitOne(); });
        Stalls.Repeat("pong", () => { ping.WaitOne(); pong.Set(); });
        for (int i = 0; i < 8; i++)
        {
            Stalls.Repeat("tick", () => Thread.Sleep(1));
        }
    }

    /// <summary>Leaves threads that sleep again and again.</summary>
    public static void Doze(int threads, int milliseconds)
    {
        for (int i = 0; i < threads; i++)
        {
            Stalls.Repeat("dozer", () => Thread.Sleep(milliseconds));
        }
    }

    /// <summary>Returns the nanoseconds slept.</summary>
    public static long Stall(int count, int milliseconds)
    {
        long slept = 0;
        for (int i = 0; i < count; i++)
        {
            slept += Waits.Rest(milliseconds);
        }
        return slept;
    }

    /// <summary>Leaves a thread blocked for ever in each way, and named after it.</summary>
    public static void BlockInEveryWay()
    {
        Blocked.Prepare();
        foreach (MethodInfo way in typeof(Blocked).GetMethods(BindingFlags.Public | BindingFlags.Static))
        {
            Stalls.Block(way.Name, way.CreateDelegate<Action>());
        }
        Task.Delay(1).Wait(); // starts the pool and the timer's thread
    }

    /// <summary>
    /// Queues work that blocks, and returns when so many threads of the pool do. Each of those leaves
    /// three more items in its own queue.
    /// </summary>
    public static void Starve(int items, int threads)
    {
        int blocked = 0;
        for (int i = 0; i < items; i++)
        {
            ThreadPool.QueueUserWorkItem(_ =>
            {
                for (int j = 0; j < 3; j++)
                {
                    ThreadPool.QueueUserWorkItem(_ => { }, 0, preferLocal: true);
                }
                Interlocked.Increment(ref blocked);
                Stalls.GetRate();
            });
        }
        while (Volatile.Read(ref blocked) < threads)
        {
            Thread.Sleep(5);
        }
    }

    /// <summary>Queues work that spins for ever.</summary>
    public static void Overload(int items)
    {
        for (int i = 0; i < items; i++)
        {
            ThreadPool.QueueUserWorkItem(_ => Burn(1000));
        }
    }

    public static void Relieve() => Stalls.Rate.SetResult(1);

    /// <summary>The pool's threads, and the items in its queues.</summary>
    public static string PoolFigures() => $"{ThreadPool.ThreadCount} {ThreadPool.PendingWorkItemCount}";

    /// <summary>Collects while another thread runs. Returns the nanoseconds that it took.</summary>
    public static long PauseAnother(int count)
    {
        var live = new object[1_000_000];
        for (int i = 0; i < live.Length; i++)
        {
            live[i] = new object();
        }
        bool isDone = false;
        var victim = new Thread(() =>
        {
            while (!Volatile.Read(ref isDone))
            {
                Memory.MakeOrders(10);
                Cpu.Spin(100_000);
            }
        })
        { Name = "victim" };
        victim.Start();
        long paused = 0;
        for (int i = 0; i < count; i++)
        {
            Thread.Sleep(5);
            long start = Stopwatch.GetTimestamp();
            GC.Collect(2, GCCollectionMode.Forced, blocking: true);
            paused += Stopwatch.GetTimestamp() - start;
        }
        Volatile.Write(ref isDone, true);
        victim.Join();
        GC.KeepAlive(live);
        return paused;
    }
}

internal static class Stalls
{
    public static TaskCompletionSource<int> Rate { get; } = new();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int GetRate() => Rate.Task.Result + 1; // at: result

    public static void Repeat(string name, Action step) => Start(name, () =>
    {
        while (true)
        {
            step();
        }
    });

    /// <summary>Returns once the thread has had the time to block.</summary>
    public static void Block(string name, Action action)
    {
        using var started = new ManualResetEventSlim();
        Thread thread = Start(name, () =>
        {
            started.Set();
            action();
        });
        started.Wait();
        for (int i = 0; i < 20 && !thread.ThreadState.HasFlag(System.Threading.ThreadState.WaitSleepJoin); i++)
        {
            Thread.Sleep(5);
        }
    }

    private static Thread Start(string name, Action action)
    {
        var thread = new Thread(() => action()) { IsBackground = true, Name = name };
        thread.Start();
        return thread;
    }
}

/// <summary>Each public method blocks for ever, if the runtime has that way.</summary>
internal static class Blocked
{
    private const MethodImplOptions Kept = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    private static readonly object Gate = new();
    private static readonly ReaderWriterLockSlim Shared = new();
    private static Action? enterLock;

    internal static void Prepare()
    {
        Monitor.Enter(Gate);
        Shared.EnterWriteLock();
        enterLock = Environment.Version.Major >= 9 ? Waits.NewLock("Lock").Enter : null;
        enterLock?.Invoke();
    }

    [MethodImpl(Kept)]
    public static void InMonitor() => Monitor.Enter(Gate); // at: monitor

    [MethodImpl(Kept)]
    public static void InLock() => enterLock?.Invoke();

    [MethodImpl(Kept)]
    public static void InReadLock() => Shared.EnterReadLock();

    [MethodImpl(Kept)]
    public static void InSemaphore() => new SemaphoreSlim(0).Wait(); // at: semaphore

    [MethodImpl(Kept)]
    public static void InResult() => _ = new TaskCompletionSource<int>().Task.Result;

    [MethodImpl(Kept)]
    public static void InGetResult() => new TaskCompletionSource().Task.GetAwaiter().GetResult();

    [MethodImpl(Kept)]
    public static void InWaitAll() => Task.WaitAll(new TaskCompletionSource().Task, Task.CompletedTask);

    [MethodImpl(Kept)]
    public static void InSleep() => Thread.Sleep(Timeout.Infinite);

    [MethodImpl(Kept)]
    public static void InPipe()
    {
        using var writer = new AnonymousPipeServerStream(PipeDirection.Out);
        using var reader = new AnonymousPipeClientStream(PipeDirection.In, writer.ClientSafePipeHandle);
        reader.ReadByte();
    }

    [MethodImpl(Kept)]
    public static void InSocket()
    {
        using var socket = new Socket(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
        socket.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        socket.Receive(new byte[1]);
    }

    [MethodImpl(Kept)]
    public static void InEvent() => new ManualResetEventSlim().Wait();

    [MethodImpl(Kept)]
    public static void InPulse()
    {
        object own = new();
        lock (own)
        {
            Monitor.Wait(own);
        }
    }

    [MethodImpl(Kept)]
    public static void InQueue() => new BlockingCollection<int>().Take();
}
