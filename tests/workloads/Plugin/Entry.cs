using System;

namespace Plugin;

/// <summary>Two builds that differ in nothing but a name.</summary>
public static class Entry
{
#if SECOND
    public static int Omega(Func<int> work)
#else
    public static int Alpha(Func<int> work)
#endif
    {
        return work() + 1; // at: plugin
    }
}
