using System;
using System.Runtime.CompilerServices;

namespace Relay;

/// <summary>What a reader of fields and statics must find.</summary>
internal static class Known
{
    internal static Derived? Instance;
    internal static long Number;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Fill()
    {
        Instance = new Derived();
        Number = 1234567;
        Base.Shared = 9;
        Small.OfThread = 41;
        Constructed.OfThread = Constructed.First + 1;
    }

    internal class Base
    {
        internal const int Constant = 5;
        internal static long Shared;
        internal long Inherited = 77;
    }

    internal sealed class Derived : Base
    {
        internal byte Flag = 1;
        internal Pair Inner = new() { First = 11, Second = 22 };
        internal string Text = "known";
        internal Holder<long> Held = new() { Before = "before", Value = 33, After = "after" };
    }

    internal struct Pair
    {
        internal long First, Second;
    }

    internal struct Holder<T>
    {
        internal string Before;
        internal T Value;
        internal string After;
    }

    /// <summary>The runtime keeps the thread statics of these two in different places.</summary>
    internal static class Small
    {
        [ThreadStatic]
        internal static long OfThread;
    }

    internal static class Constructed
    {
        internal static readonly long First = Environment.ProcessId > 0 ? 42 : 0;

        [ThreadStatic]
        internal static long OfThread;
    }
}
