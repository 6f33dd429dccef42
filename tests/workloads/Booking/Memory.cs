using System.Runtime.InteropServices;

namespace Booking;

/// <summary>What makes a heap hard to read.</summary>
public static class Memory
{
    private static readonly List<object?[]?> Kept = [];

    /// <summary>About two megabytes of small objects.</summary>
    public static int Churn()
    {
        var recent = new object[64];
        for (int i = 0; i < 20_000; i++)
        {
            recent[i % recent.Length] = new object[] { recent, new string('x', i % 32) };
        }

        return recent.Length;
    }

    /// <summary>What the GC moves away from before this object leaves its old copy in a gap.</summary>
    public static void Pin() => GCHandle.Alloc(new byte[8], GCHandleType.Pinned);

    /// <summary>Parks chains, and makes them old before anything can have seen them young.</summary>
    public static void Hide(int count)
    {
        for (int i = 0; i < count; i++)
        {
            _ = Parked.InAsync("semaphore");
        }

        GC.Collect(0, GCCollectionMode.Forced, true, true);
        GC.Collect(1, GCCollectionMode.Forced, true, true);
    }

    /// <summary>So many megabytes of old objects, with gaps that survivors will be moved into.</summary>
    public static void Fill(int megabytes)
    {
        for (int i = 0; i < megabytes * 256; i++)
        {
            Kept.Add(Enumerable.Range(0, 128).Select(_ => (object?)new object()).ToArray());
        }

        GC.Collect();
        GC.Collect();
        for (int i = 0; i < Kept.Count; i += 16)
        {
            Kept[i] = null;
        }

        GC.Collect(2, GCCollectionMode.Forced, true, false);
    }
}
