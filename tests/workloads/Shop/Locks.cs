using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>One thread holds a lock for long, and four others briefly. Returns their nanoseconds.</summary>
    public static long Convoy(string kind, int rounds, int milliseconds)
    {
        var gate = new Gate(kind);
        long waited = 0;
        for (int i = 0; i < rounds; i++)
        {
            Thread[] readers = Enumerable.Range(0, 4)
                .Select(_ => new Thread(() => Interlocked.Add(ref waited, Locks.Read(gate))))
                .ToArray();
            Locks.Refresh(gate, readers, milliseconds);
            Array.ForEach(readers, reader => reader.Join());
        }
        return waited;
    }

    /// <summary>Leaves two threads that each hold one lock and want the other, and a third behind them.</summary>
    public static void Embrace(string firstKind, string secondKind, int timeOut)
    {
        Gate first = new(firstKind), second = new(secondKind);
        var both = new Barrier(2);
        Stalls.Block("debit", () => Locks.Debit(first, second, both));
        Stalls.Block("credit", () => Locks.Credit(second, first, both, timeOut));
        Stalls.Block("behind", () => Locks.Read(first));
    }

    public static void Compact() => GC.Collect(2, GCCollectionMode.Forced, blocking: true, compacting: true);

    /// <summary>Leaves two threads that take turns at spinning with a lock, and two that wait for it.</summary>
    public static void TakeTurns()
    {
        var gate = new Gate("Monitor");
        for (int i = 0; i < 2; i++)
        {
            Stalls.Repeat("spinner", () =>
            {
                Locks.Rebuild(gate);
                Waits.Rest(40);
            });
            Stalls.Repeat("reader", () =>
            {
                Locks.Read(gate);
                Thread.Sleep(1);
            });
        }
    }

    /// <summary>Leaves threads that take two locks for ever, always in the same order.</summary>
    public static void TakeInOrder(string kind, int threads)
    {
        Gate first = new(kind), second = new(kind);
        for (int i = 0; i < threads; i++)
        {
            bool takesBoth = i % 2 == 0;
            Stalls.Repeat("orderly", () => Locks.Nest(takesBoth ? first : null, second));
        }
    }
}

/// <summary>A Monitor on itself, or from .NET 9 a Lock.</summary>
internal sealed class Gate
{
    public Gate(string kind) => (Enter, Exit) = kind == "Monitor" ? (Bind("Enter"), Bind("Exit")) : Waits.NewLock(kind);

    public Action Enter { get; }

    public Action Exit { get; }

    private Action Bind(string name) => typeof(Monitor).GetMethod(name, new[] { typeof(object) })!.CreateDelegate<Action>(this);
}

internal static class Locks
{
    private const MethodImplOptions Kept = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;

    [MethodImpl(Kept)]
    public static void Refresh(Gate gate, Thread[] readers, int milliseconds)
    {
        gate.Enter();
        Array.ForEach(readers, reader => reader.Start());
        Thread.Sleep(milliseconds);
        gate.Exit();
    }

    [MethodImpl(Kept)]
    public static long Read(Gate gate)
    {
        long start = Stopwatch.GetTimestamp();
        gate.Enter();
        long waited = Stopwatch.GetTimestamp() - start;
        gate.Exit();
        return waited;
    }

    [MethodImpl(Kept)]
    public static void Debit(Gate own, Gate other, Barrier both)
    {
        own.Enter();
        both.SignalAndWait();
        other.Enter(); // at: debit
    }

    [MethodImpl(Kept)]
    public static void Credit(Gate own, Gate other, Barrier both, int timeOut)
    {
        own.Enter();
        both.SignalAndWait();
        if (timeOut > 0)
        {
            Monitor.TryEnter(other, timeOut);
        }
        other.Enter(); // at: credit
    }

    [MethodImpl(Kept)]
    public static void Rebuild(Gate gate)
    {
        gate.Enter();
        Jobs.Burn(0.2);
        gate.Exit();
    }

    public static void Nest(Gate? outer, Gate inner)
    {
        outer?.Enter();
        inner.Enter();
        Thread.Sleep(1);
        inner.Exit();
        outer?.Exit();
    }
}
