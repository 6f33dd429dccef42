using System;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Throws through three awaits, and then awaits failures that nobody threw.</summary>
    public static void ThrowThroughAwaits(int thrown, int unthrown) => Origins.RunAsync(thrown, unthrown).Wait();
}

internal static class Origins
{
    public static async Task RunAsync(int thrown, int unthrown)
    {
        for (int i = 0; i < thrown + unthrown; i++)
        {
            try
            {
                await (i < thrown ? OrderAsync() : LookUpAsync());
            }
            catch (Exception failure) when (failure is TimeoutException or FormatException)
            {
            }
        }
    }

    private static async Task OrderAsync() => await PayAsync();

    private static async Task PayAsync() => await ChargeAsync();

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static async Task ChargeAsync()
    {
        await Task.Yield();
        throw new TimeoutException();
    }

    private static async Task LookUpAsync() => await Task.FromException(new FormatException());
}
