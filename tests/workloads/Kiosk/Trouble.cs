using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Kiosk;

internal sealed class SoldOutException : Exception;

internal static class Trouble
{
    private static readonly object Till = new();

    /// <summary>Throws from one method, and has the processor fault in another.</summary>
    public static int Throw(int soldOut, int faults)
    {
        int caught = 0;
        for (int i = 0; i < soldOut + faults; i++)
        {
            try
            {
                caught += i < soldOut ? Sell(i) : Weigh(null);
            }
            catch (Exception error) when (error is SoldOutException or NullReferenceException)
            {
                caught++;
            }
        }
        return caught;
    }

    /// <summary>Waits for a lock that another thread holds. Returns the microseconds waited.</summary>
    public static long Contend(int times, int milliseconds)
    {
        var waited = new Stopwatch();
        for (int i = 0; i < times; i++)
        {
            using var isHeld = new ManualResetEvent(false);
            var holder = new Thread(() =>
            {
                lock (Till)
                {
                    isHeld.Set();
                    while (!waited.IsRunning)
                    {
                        Thread.Sleep(1);
                    }
                    Thread.Sleep(milliseconds);
                }
            });
            holder.Start();
            isHeld.WaitOne();
            Queue(waited);
            holder.Join();
        }
        return waited.Elapsed.Ticks / 10;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Sell(int item) => item >= 0 ? throw new SoldOutException() : item;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Weigh(string? item) => item!.Length + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Queue(Stopwatch waited)
    {
        waited.Start();
        lock (Till)
        {
            waited.Stop();
        }
    }
}
