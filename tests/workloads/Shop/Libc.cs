using System;
using System.Diagnostics;
using System.IO;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Spends this long in each of several parts of the C library, on a thread of its own and on the first.</summary>
    public static void UseLibc(double seconds)
    {
        var thread = new Thread(() => Libc.UseAll(seconds / 2));
        thread.Start();
        thread.Join();
        Libc.UseAll(seconds / 2);
    }

    public static void StartThreads(int count)
    {
        for (int i = 0; i < count; i++)
        {
            var thread = new Thread(() => { });
            thread.Start();
            thread.Join();
        }
    }

    /// <summary>The parent waits in vfork, which keeps its return address in a register.</summary>
    public static void Spawn(int count)
    {
        for (int i = 0; i < count; i++)
        {
            using Process child = Process.Start("/bin/true");
            child.WaitForExit();
        }
    }
}

internal static unsafe class Libc
{
    private const int BlockSize = 1 << 20;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void UseAll(double seconds)
    {
        using var zeros = new FileStream("/dev/zero", FileMode.Open, FileAccess.Read, FileShare.ReadWrite, 0);
        byte[] from = new byte[BlockSize], to = new byte[BlockSize];
        for (int part = 0; part < 5; part++)
        {
            for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds;)
            {
                _ = part switch
                {
                    0 => Allocate(),
                    1 => Copy(from, to),
                    2 => Read(zeros, to),
                    3 => Sort(),
                    _ => Sleep(),
                };
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Allocate()
    {
        for (int size = 1; size < 5000; size += 10)
        {
            Marshal.FreeHGlobal(Marshal.AllocHGlobal(size));
        }
        return 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Copy(byte[] from, byte[] to)
    {
        Buffer.BlockCopy(from, 0, to, 0, BlockSize);
        return 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Read(FileStream file, byte[] to) => file.Read(to, 0, BlockSize) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Sleep()
    {
        Thread.Sleep(10);
        return 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Sort()
    {
        const int Count = 500;
        int* items = stackalloc int[Count];
        for (int i = 0; i < Count; i++)
        {
            items[i] = i * 7919 % Count;
        }
        QuickSort(items, Count, sizeof(int), &Compare);
        return items[0];
    }

    [UnmanagedCallersOnly]
    private static int Compare(int* a, int* b) => *a - *b;

    [DllImport("libc", EntryPoint = "qsort")]
    private static extern void QuickSort(int* items, nuint count, nuint size, delegate* unmanaged<int*, int*, int> compare);
}
