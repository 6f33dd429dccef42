using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Keeps so many objects, of about 1 KB each, in one of the ways of <see cref="Leaks"/>.</summary>
    public static void Leak(string way, int count)
    {
        for (int i = 0; i < count; i++)
        {
            Leaks.Ways[way]();
        }
    }

    /// <summary>Makes garbage on a thread of its own from now on, and keeps some of it for a while.</summary>
    public static void MakeGarbage() => new Thread(Leaks.Churn) { IsBackground = true, Name = "churn" }.Start();

    /// <summary>Keeps one object in each kind of root.</summary>
    public static void FillRoots() => Roots.Fill();

    /// <summary>A list of small objects, with two references each.</summary>
    public static void KeepLinks(int count) => Leaks.KeepLinks(count);

    /// <summary>Returns the bytes kept and the bytes dropped, by the runtime's count.</summary>
    public static string LeakAmongGarbage(int megabytes, int timesAsMuch)
    {
        long kept = 0, dropped = 0;
        var random = new Random(1);
        while (kept < megabytes * 1_000_000L)
        {
            int count = random.Next(10, 300);
            kept += Measure(Leaks.KeepReceipts, count);
            dropped += Measure(Leaks.DropReceipts, count * timesAsMuch);
        }
        return $"{kept} {dropped}";
    }

    /// <summary>Keeps one in every few arrays of 100,000 bytes.</summary>
    public static void LeakLarge(int count, int oneIn)
    {
        for (int i = 0; i < count; i++)
        {
            (i % oneIn == 0 ? Leaks.KeepImage : (Action)Leaks.DropImage)();
        }
    }

    /// <summary>Returns the longest time, in milliseconds, for which a thread that naps was held up since the last call.</summary>
    public static double LongestStall() => Leaks.TakeLongestStall();

    /// <summary>Pins some young objects, so that a GC moves the others around them.</summary>
    public static void Pin(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Leaks.DropReceipts(50);
            GCHandle.Alloc(new byte[8], GCHandleType.Pinned);
            Leaks.KeepReceipts(50);
        }
    }

    public static void KeepText(string text) => Memory.Last = text;

    public static int Collections() => GC.CollectionCount(0);

    public static void KeepCompacting() => new Thread(() =>
    {
        for (; ; Thread.Sleep(20))
        {
            Compact();
        }
    })
    { IsBackground = true }.Start();

    public static void ForgetLeaks() => Leaks.Forget();

    /// <summary>Returns whether it ran in the background, which the GC may decide against.</summary>
    public static bool CollectAs(string kind)
    {
        Memory.Last = null;
        if (kind == "large")
        {
            GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
        }
        long background = GC.GetGCMemoryInfo(GCKind.Background).Index, blocking = GC.GetGCMemoryInfo(GCKind.FullBlocking).Index;
        GC.Collect(kind == "young" ? 0 : 2, GCCollectionMode.Forced, kind != "background", kind is "compacting" or "large");
        bool isUnderWay = kind == "background" && GC.GetGCMemoryInfo(GCKind.FullBlocking).Index == blocking;
        while (isUnderWay && GC.GetGCMemoryInfo(GCKind.Background).Index == background)
        {
            Thread.Sleep(5);
        }
        return isUnderWay;
    }

    /// <summary>Keeps so many megabytes of native memory, and frees so many others, in blocks of a size.</summary>
    public static void LeakNative(int kept, int freed, int size) => NativeBlocks.Run(kept, freed, size);
}

internal sealed class Receipt
{
    public byte[] Lines { get; } = new byte[960];
}

internal sealed class Shelf
{
    public long[] Prices { get; } = new long[120];

    public void Reprice(object? sender, EventArgs change) => Prices[0]++;
}

internal sealed class Poller : IDisposable
{
    private readonly Timer timer;

    public Poller() => timer = new Timer(_ => Answers[0]++, null, TimeSpan.FromHours(1), TimeSpan.FromHours(1));

    public int[] Answers { get; } = new int[240];

    public void Dispose() => timer.Dispose();
}

internal sealed record Link(Link? Next, object? Other);

internal static class Leaks
{
    private static readonly Dictionary<int, Receipt> Receipts = [];

    public static readonly Dictionary<string, Action> Ways = new()
    {
        ["dictionary"] = () => Receipts.Add(Receipts.Count, new Receipt()),
        ["event"] = () => PriceChanged += new Shelf().Reprice,
        ["timer"] = () => _ = new Poller(),
    };

    private static readonly List<byte[]> Images = [];
    private static readonly List<Link> Lists = [];
    private static Link? kept;
    private static Thread? napper;
    private static long longestStall;

    public static event EventHandler? PriceChanged;

    public static void Forget()
    {
        PriceChanged?.Invoke(null, EventArgs.Empty);
        Images.Clear();
        kept = null;
    }

    public static double TakeLongestStall()
    {
        if (napper is null)
        {
            napper = new Thread(Nap) { IsBackground = true };
            napper.Start();
        }
        return Interlocked.Exchange(ref longestStall, 0) * 1000.0 / Stopwatch.Frequency;
    }

    private static void Nap()
    {
        for (long last = Stopwatch.GetTimestamp(), now; ; last = now)
        {
            Thread.Sleep(1);
            now = Stopwatch.GetTimestamp();
            longestStall = Math.Max(longestStall, now - last);
        }
    }

    public static void Churn()
    {
        var recent = new string[2000];
        for (int i = 0; ; i++)
        {
            recent[i % recent.Length] = new string('x', 50 + (i % 100));
            if (i % 2000 == 0)
            {
                Thread.Sleep(1);
            }
        }
    }

    public static void KeepLinks(int count)
    {
        for (int i = 0; i < count; i++)
        {
            if (i % 1000 == 0)
            {
                Lists.Add(new Link(null, null));
            }
            else
            {
                Lists[^1] = new Link(Lists[^1], Lists[^1].Next);
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void KeepReceipts(int count)
    {
        for (int i = 0; i < count; i++)
        {
            kept = new Link(kept, new byte[960]); // at: kept
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void DropReceipts(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Memory.Last = new Link(null, new byte[960]);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void KeepImage()
    {
        Images.Add(new byte[100_000]);
        Array.Fill(Images[^1], (byte)1);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void DropImage() => Memory.Last = new byte[100_000];
}

/// <summary>Each type is held in one way, or in none.</summary>
internal static class Roots
{
    private static readonly ConditionalWeakTable<object, object> Table = [];
    private static readonly List<object> Weak = [];
    private static (int, object?) pair;

    [ThreadStatic]
    private static object? ofThread;

    public static void Fill()
    {
        Generic<string>.Value = new OfGenericStatic();
        ofThread = new OfThreadStatic();
        pair = (1, new OfStruct());
        Table.Add(Weak, new OfDependentHandle());
        GCHandle.Alloc(new OfStrongHandle());
        using var started = new ManualResetEventSlim();
        new Thread(() => HoldLocal(started)) { IsBackground = true, Name = "holder" }.Start();
        started.Wait();
        GC.Collect();
        var other = new Thread(() => Weak.Add(new WeakReference(new OfNobody())));
        other.Start();
        other.Join();
        GC.KeepAlive((ofThread, pair));
    }

    private static void HoldLocal(ManualResetEventSlim started)
    {
        var local = new OfStack();
        started.Set();
        Thread.Sleep(Timeout.Infinite);
        GC.KeepAlive(local);
    }

    private static class Generic<T>
    {
        public static object? Value { get; set; }
    }

    private sealed class OfGenericStatic;

    private sealed class OfThreadStatic;

    private sealed class OfStruct;

    private sealed class OfDependentHandle;

    private sealed class OfStrongHandle;

    private sealed class OfStack;

    private sealed class OfNobody;
}

internal static unsafe class NativeBlocks
{
    public static void Run(int kept, int freed, int size)
    {
        var blocks = new List<IntPtr>();
        for (long done = 0; done < kept * 1_000_000L; done += size)
        {
            Keep(size);
        }
        for (long done = 0; done < freed * 1_000_000L; done += size)
        {
            blocks.Add(Borrow(size));
        }
        blocks.ForEach(Marshal.FreeHGlobal);
        _ = GiveBack(0);
    }

    [DllImport("libc", EntryPoint = "malloc_trim")]
    private static extern int GiveBack(nuint kept);

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static void Keep(int size) => Fill(Marshal.AllocHGlobal(size), size); // at: native

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
    private static IntPtr Borrow(int size) => Fill(Marshal.AllocHGlobal(size), size);

    private static IntPtr Fill(IntPtr block, int size)
    {
        new Span<byte>((void*)block, size).Fill(1);
        return block;
    }
}
