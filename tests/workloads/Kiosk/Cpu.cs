using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Kiosk;

internal static class Cpu
{
    /// <summary>Spends three quarters of the time in Heavy, and one quarter in Light, for a round at least.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Burn(int milliseconds)
    {
        // Short rounds of random length cannot keep step with the sampler, and share any noise.
        var random = new Random(1);
        long sum = 0;
        for (var clock = Stopwatch.StartNew(); sum == 0 || clock.ElapsedMilliseconds < milliseconds;)
        {
            int steps = random.Next(200_000, 400_000);
            sum += Heavy(steps);
            sum += Light(steps, "");
        }
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Heavy(int steps) => Spin(3 * steps) + 1;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Light(int steps, string label) => Spin(steps) + label.Length;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Spin(int steps)
    {
        long state = steps;
        for (int i = 0; i < steps; i++)
        {
            state = (state * 6364136223846793005) ^ i;
        }
        return state;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Fibonacci(int n) => n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
}
