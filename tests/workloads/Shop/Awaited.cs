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

    private static async Task<long> InnerAsync(double seconds)
    {
        await Task.Delay(500);
        return Jobs.Recurse(1, seconds);
    }
}
