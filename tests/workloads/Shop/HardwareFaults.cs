using System;
using System.Runtime.CompilerServices;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Makes each fault <paramref name="count"/> times.</summary>
    public static void Fault(int count)
    {
        for (int i = 0; i < count; i++)
        {
            Hardware.MakeEach(0);
        }
    }

    /// <summary>Makes each fault once, and keeps a CPU busy in the catch block.</summary>
    public static int FaultAndRecover(int steps)
    {
        Hardware.MakeEach(steps);
        return steps;
    }

    /// <summary>Faults in <paramref name="count"/> new stubs, so that some are the last on their page.</summary>
    public static void FaultInNewStubs(int count)
    {
        Type[] digits = { typeof(byte), typeof(sbyte), typeof(short), typeof(ushort), typeof(int), typeof(uint), typeof(long), typeof(ulong) };
        for (int i = 0; i < count; i++)
        {
            // Each value type gets code, and so a call site, of its own.
            Type tag = typeof(ValueTuple<,,,>).MakeGenericType(digits[i / 512], digits[i / 64 % 8], digits[i / 8 % 8], digits[i % 8]);
            ((Action)((Parcel)Activator.CreateInstance(typeof(Crate<>).MakeGenericType(tag))!).Label!)();
        }
    }
}

internal interface IWeighed
{
    int Weigh();
}

internal class Parcel : IWeighed
{
    public int Grams = 1;
    public object? Label;

    public virtual int Price() => Grams;

    public int Weigh() => Grams;
}

internal sealed class Letter : Parcel
{
    public override int Price() => 1;
}

internal sealed class Crate<T> : Parcel
{
    public Crate() => Label = (Action)Drop;

    private void Drop()
    {
        Lift(this);
        try
        {
            Lift(null!);
        }
        catch (NullReferenceException)
        {
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    [System.Diagnostics.CodeAnalysis.SuppressMessage("Performance", "CA1859", Justification = "The stub is the point.")]
    private static int Lift(IWeighed item) => item.Weigh() + 1;
}

/// <summary>Exceptions that the CPU raises, and that reach the runtime as signals.</summary>
internal static class Hardware
{
    private const int Kinds = 7;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void MakeEach(int steps)
    {
        for (int kind = 0; kind < Kinds; kind++)
        {
            Make(kind, new Letter(), 1); // binds the calls, so that the fault is in the usual stub
            try
            {
                Make(kind, null!, 0);
            }
            catch (Exception e) when (e is NullReferenceException or DivideByZeroException)
            {
                Recover(steps);
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Recover(int steps) => Cpu.Spin(steps) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Make(int kind, Parcel parcel, int divisor) => 1 + kind switch
    {
        0 => Read(parcel),
        1 => ReadAfterCall(parcel),
        2 => Write(parcel, "fragile"),
        3 => CallVirtual(parcel),
        4 => CallInterface(parcel),
        5 => Copy(parcel is null ? null! : new (object, object)[1], ("a", "b")),
        _ => Divide(divisor),
    };

    /// <summary>Optimized, it faults in its first instruction.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Read(Parcel parcel) => parcel.Grams;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int ReadAfterCall(Parcel parcel) => Same(parcel).Grams;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static Parcel Same(Parcel parcel) => parcel;

    /// <summary>It faults in the write barrier.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Write(Parcel parcel, object label)
    {
        parcel.Label = label;
        return 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int CallVirtual(Parcel parcel) => parcel.Price() + 1;

    /// <summary>It faults in a dispatch stub.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    [System.Diagnostics.CodeAnalysis.SuppressMessage("Performance", "CA1859", Justification = "The stub is the point.")]
    private static int CallInterface(IWeighed item) => item.Weigh() + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Copy((object, object)[] pairs, (object, object) pair)
    {
        pairs[0] = pair;
        return 1;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Divide(int divisor) => 100 / divisor;
}
