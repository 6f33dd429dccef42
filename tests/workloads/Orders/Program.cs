// A service with a slow method, a GC.Collect and large objects. It prints its loopback address.
using System.Diagnostics;
using System.Net;
using System.Runtime.CompilerServices;

namespace Orders;

internal static class Program
{
    private static async Task Main()
    {
        WebApplicationBuilder builder = WebApplication.CreateEmptyBuilder(new WebApplicationOptions());
        builder.Services.AddRoutingCore();
        builder.WebHost.UseKestrelCore().ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, 0));
        WebApplication app = builder.Build();
        app.MapGet("/price/{milliseconds}", (int milliseconds) => Price(milliseconds));
        app.MapGet("/trim/{count}", (int count) => Trim(count));
        app.MapGet("/invoices/{count}", (int count) => Invoices(count));
        await app.StartAsync();
        Console.WriteLine(app.Urls.Single());
        await app.WaitForShutdownAsync();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Price(int milliseconds)
    {
        long total = 1;
        for (var clock = Stopwatch.StartNew(); clock.ElapsedMilliseconds < milliseconds;)
        {
            for (int i = 0; i < 100_000; i++)
            {
                total = (total * 31) + i;
            }
        }
        return total;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Trim(int count)
    {
        for (int i = 0; i < count; i++)
        {
            GC.Collect();
        }
        return count;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Invoices(int count)
    {
        var pages = new List<byte[]>();
        while (pages.Count < count)
        {
            pages.Add(new byte[100_000]);
        }
        return pages.Count;
    }
}
