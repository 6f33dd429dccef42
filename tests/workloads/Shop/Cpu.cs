using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Shop;

internal static partial class Jobs
{
    /// <summary>Spends three quarters of the time in Heavy, and one quarter in Light.</summary>
    public static long Burn(double seconds)
    {
        // Short rounds of random length cannot keep step with the sampler, and share any noise.
        var random = new Random(1);
        long sum = 0;
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < seconds;)
        {
            int steps = random.Next(200_000, 400_000);
            sum += Cpu.Heavy(steps) + Cpu.Light(steps, "");
        }
        return sum;
    }

    public static long Recurse(int depth, double seconds) => Cpu.Descend(depth, seconds);
}

internal static class Cpu
{
    /// <summary>By the whole process.</summary>
    public static double SecondsUsed()
    {
        using var self = Process.GetCurrentProcess();
        return self.TotalProcessorTime.TotalSeconds;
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

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long Descend(int depth, double seconds) =>
        (depth > 1 ? Descend(depth - 1, seconds) : Jobs.Burn(seconds)) + 1;
}
