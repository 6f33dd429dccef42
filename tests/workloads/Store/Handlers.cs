using System.Runtime.CompilerServices;
using Grpc.Core;
using Microsoft.AspNetCore.Mvc;

namespace Store;

/// <summary>Each endpoint spins in a method of its own, which shows whose label a sample must have.</summary>
internal static class Spin<TEndpoint>
    where TEndpoint : struct
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Run(int rounds) => 1 + Spin.For(rounds);
}

internal static class Spin
{
    /// <summary>Whether to run the same async code, with samples that show no endpoint's mark.</summary>
    public static bool IsRehearsal { get; set; }

    public static long Unless(Func<int, long> marked, int rounds) => IsRehearsal ? For(rounds) : marked(rounds);

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    public static long For(int rounds)
    {
        long state = 1;
        for (int i = 0; i < rounds * 100_000; i++)
        {
            state = (state * 31) + (state >> 7) + i;
        }
        return state;
    }
}

internal struct Heavy;
internal struct Light;
internal struct Now;
internal struct Order;
internal struct Report;
internal struct Count;

internal static class Handlers
{
    private static readonly object Gate = new();

    public static object? Kept { get; private set; }

    public static async Task<long> HeavyAsync(int id) => id + await PriceAsync(Spin<Heavy>.Run, 27);

    public static async Task<long> LightAsync(int id) => id + await PriceAsync(Spin<Light>.Run, 3);

    public static long Now() => 1 + Spin.Unless(Spin<Now>.Run, 3);

    /// <summary>The helper that all share.</summary>
    public static async Task<long> PriceAsync(Func<int, long> spin, int rounds)
    {
        await FetchAsync();
        return Spin.Unless(spin, rounds);
    }

    private static async Task FetchAsync() => await Task.Delay(1);

    public static async Task TroubleAsync()
    {
        await FetchAsync();
        lock (Gate)
        {
            Thread.Sleep(100);
            Cause(1);
        }
    }

    public static long Cause(int count)
    {
        Kept = new byte[300_000];
        GC.Collect();
        try
        {
            throw new TimeoutException();
        }
        catch (TimeoutException)
        {
            return count;
        }
    }
}

#pragma warning disable CA1822 // actions cannot be static

[ApiController]
[Route("orders")]
public sealed class OrdersController : ControllerBase
{
    [HttpPost("{id}")]
    public async Task<long> PlaceAsync(int id) => id + await Handlers.PriceAsync(Spin<Order>.Run, 3);

    [HttpGet("search")]
    [MethodImpl(MethodImplOptions.AggressiveInlining)]
    public int Search() => Text.AsSpan().IndexOf('x'); // at: search

    private static readonly string Text = new('a', 8_000_000);
}

public sealed class ReportsController : ControllerBase
{
    public async Task<long> Daily() => await Handlers.PriceAsync(Spin<Report>.Run, 3);
}

[BindServiceMethod(typeof(Stock), nameof(Bind))]
public class Stock
{
    private static readonly Marshaller<byte[]> Bytes = Marshallers.Create(bytes => bytes, bytes => bytes);

    public static void Bind(ServiceBinderBase binder, Stock? service) => binder.AddMethod(
        new Method<byte[], byte[]>(MethodType.Unary, "store.Stock", nameof(Count), Bytes, Bytes),
        service is null ? null : new UnaryServerMethod<byte[], byte[]>(service.Count));

    public virtual async Task<byte[]> Count(byte[] request, ServerCallContext context) =>
        BitConverter.GetBytes(await Handlers.PriceAsync(Spin<Count>.Run, 3));
}
