using System.Diagnostics;
using System.Threading.Tasks;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Burns after an await, in a method that another awaits.</summary>
    public static long BurnAwaited(double seconds) => Awaited.OuterAsync(seconds).Result;
}

internal static class Awaited
{
    public static async Task<long> OuterAsync(double seconds) => 1 + await InnerAsync(seconds);

    /// <summary>It does not call Burn, whose samples must all have Main as their root.</summary>
    private static async Task<long> InnerAsync(double seconds)
    {
        await Task.Delay(50 + (int)(seconds * 200));
        long sum = 0;
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds;)
        {
            sum += Cpu.Spin(300_000);
        }
        return sum;
    }
}
