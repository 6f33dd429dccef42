using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Relay;

/// <summary>The public methods are the ways to await.</summary>
internal static class Patterns
{
    private static readonly object Gate = new();
    private static readonly Func<bool, Task>[] Steps = [Yielding];
    private static TaskCompletionSource? waiting;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Plain(bool side)
    {
        await Task.Delay(0);
        foreach (Func<bool, Task> step in Steps)
        {
            await step(side); // at: plain
        }
        await Task.Yield();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task Yielding(bool side)
    {
        await Task.Yield();
        Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task AfterCallee(bool side)
    {
        await Callee();
        Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task Callee()
    {
        await Task.Yield();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task BeforeAwait(bool side)
    {
        await Callee();
        await NotYetWaiting(side); // at: before
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task NotYetWaiting(bool side)
    {
        Work.On(side);
        await Task.Yield();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Value(bool side)
    {
        await ValueInner(side).ConfigureAwait(false); // at: value
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async ValueTask<long> ValueInner(bool side)
    {
        await Task.Yield();
        return Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Pooled(bool side)
    {
        await PooledOuter(side); // at: pooled
    }

    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder<>))]
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async ValueTask<long> PooledOuter(bool side)
    {
        return 1 + await PooledInner(side).AsTask(); // at: as task
    }

    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder<>))]
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async ValueTask<long> PooledInner(bool side)
    {
        await Task.Yield();
        return Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Iterate(bool side)
    {
        await foreach (long item in Items(side)) // at: iterate
        {
            Work.On(side);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async IAsyncEnumerable<long> Items(bool side)
    {
        await Task.Yield();
        yield return Work.On(side);
        yield return Work.On(side);
        await InItem(side); // at: item
        yield return 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task InItem(bool side)
    {
        await Task.Yield();
        Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task All(bool side)
    {
        await Task.WhenAll(OneOfAll(side), OneOfAll(side), OneOfAll(side)); // at: all
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task<long> OneOfAll(bool side)
    {
        await Task.Yield();
        return Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Any(bool side)
    {
        await Task.WhenAny(OneOfAny(side), new TaskCompletionSource().Task); // at: any
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task OneOfAny(bool side)
    {
        await Task.Yield();
        Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Run(bool side)
    {
        await Task.Run(() => InRun(side)); // at: run
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long InRun(bool side)
    {
        return Work.On(side) + 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task RunAsync(bool side)
    {
        await Task.Run(() => InRunAsync(side)); // at: run async
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task InRunAsync(bool side)
    {
        Work.On(side);
        await Task.Yield();
        Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Limited(bool side)
    {
        await InLimit(side).WaitAsync(TimeSpan.FromMinutes(5)); // at: limited
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task InLimit(bool side)
    {
        await Task.Yield();
        Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Generic(bool side)
    {
        await Holding(side, "text"); // at: generic
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task<(T, decimal, decimal, decimal)> Holding<T>(bool side, T item)
    {
        await InGeneric(side, (1m, 2m, 3m, 4m)); // at: holding
        return (item, 1, 2, 3);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task<T> InGeneric<T>(bool side, T item)
    {
        await Task.Yield();
        Work.On(side);
        return item;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Catch(bool side)
    {
        await Task.Yield();
        try
        {
            throw new TimeoutException();
        }
        catch (TimeoutException)
        {
            Work.On(side);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Deep(bool side)
    {
        await Descend(side, 20); // at: deep
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task Descend(bool side, int depth)
    {
        if (depth > 0)
        {
            await Descend(side, depth - 1);
            return;
        }
        await Task.Yield();
        Work.On(side);
    }

    /// <summary>Goes on inside the other side's call of SetResult, if that comes first.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Signalled(bool side)
    {
        var mine = new TaskCompletionSource();
        Interlocked.Exchange(ref waiting, mine)?.TrySetResult();
        await Task.WhenAny(mine.Task, Task.Delay(1));
        Work.On(side);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Allocate(bool side)
    {
        await Allocating(side); // at: allocate
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task Allocating(bool side)
    {
        await Task.Yield();
        Work.On(side, MakeGarbage);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void MakeGarbage()
    {
        for (int i = 0; i < 4000; i++)
        {
            Work.Kept = new byte[200];
        }
    }

    /// <summary>Its loop is long enough for on-stack replacement.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Loop(bool side)
    {
        await Task.Yield();
        long sum = 0;
        for (int i = 0; i < 60_000; i++)
        {
            sum += i < 59_999 ? i : Work.On(side);
        }
        Work.Kept = sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static async Task Events(bool side)
    {
        await Task.Yield();
        await Causing(side); // at: events
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task Causing(bool side)
    {
        await Task.Delay(5);
        Work.On(side, Cause);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Cause()
    {
        lock (Gate)
        {
            Work.Kept = new byte[300_000];
            GC.Collect();
            Thread.Sleep(50);
            try
            {
                throw new TimeoutException();
            }
            catch (TimeoutException)
            {
            }
        }
    }
}
