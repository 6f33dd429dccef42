using System;
using System.Runtime.CompilerServices;
using System.Runtime.ExceptionServices;
using System.Threading.Tasks;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Raises exceptions again in each way. Returns the runtime's count of all raises.</summary>
    public static int Rethrow(int count)
    {
        int raises = 0;
        void Count(object? sender, FirstChanceExceptionEventArgs arguments) => raises++;
        AppDomain.CurrentDomain.FirstChanceException += Count;
        for (int i = 0; i < count; i++)
        {
            Rethrows.Catch(Rethrows.Bare);
            Rethrows.Catch(Rethrows.Twice);
            Rethrows.Catch(Rethrows.Named);
            Rethrows.Catch(Rethrows.Dispatched);
            Rethrows.Catch(Rethrows.Awaited);
            Rethrows.Catch(Rethrows.AfterAnother);
            Rethrows.Catch(Rethrows.Passing);
        }
        AppDomain.CurrentDomain.FirstChanceException -= Count;
        return raises;
    }
}

internal static class Rethrows
{
    public static int Cleanups { get; private set; }

    public static void Catch(Action action)
    {
        try
        {
            action();
        }
        catch (Refusal)
        {
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Bare()
    {
        try
        {
            Fail();
        }
        catch (Refusal)
        {
            throw;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Twice()
    {
        try
        {
            Bare();
        }
        catch (Refusal)
        {
            throw;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Named() => throw Caught();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Dispatched()
    {
        ExceptionDispatchInfo.Throw(Caught());
        Cleanups++;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Awaited()
    {
        Task.FromException(Caught()).GetAwaiter().GetResult();
        Cleanups++;
    }

    /// <summary>What it raises again is not the thread's latest exception.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void AfterAnother()
    {
        try
        {
            Fail();
        }
        catch (Refusal)
        {
            Faults.TimeOut(1);
            throw;
        }
    }

    /// <summary>A filter and a finally block raise nothing.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static void Passing()
    {
        try
        {
            Fail();
        }
        catch (Refusal) when (Cleanups < 0)
        {
        }
        finally
        {
            Cleanups++;
        }
    }

    private static Refusal Caught()
    {
        try
        {
            Fail();
            return new Refusal();
        }
        catch (Refusal refusal)
        {
            return refusal;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Fail() => throw new Refusal();

    private sealed class Refusal : Exception
    {
    }
}
