using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Kiosk;

/// <summary>Spends time under one method of each shape that has a spelling of its own.</summary>
internal static class Shapes
{
    public const int Steps = 300_000;

    /// <summary>Makes at least one round.</summary>
    public static long Visit(int milliseconds)
    {
        long sum = 0;
        for (var clock = Stopwatch.StartNew(); sum == 0 || clock.ElapsedMilliseconds < milliseconds;)
        {
            int found = 0;
            sum += new Box<int>(1).Map(2, 3L) + new Box<string>("").Hold("") + new Box<int>.Lid().Close();
            sum += Find(ref found) + Find(new byte[1], new int[1, 1], [], 1.5) + Find(1, 2, 'c', true);
            sum += PayAsync().Result + Items().Sum() + Total() + Under_score(IntPtr.Zero);
            sum += ((IPriced)new Ticket()).Price() + Refund() + Lock();
        }
        return sum;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Find(ref int found) => Cpu.Spin(Steps) + found++;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Find(byte[] bytes, int[,] grid, List<string> names, double? weight) =>
        Cpu.Spin(Steps) + bytes.Length + grid.Length + names.Count + (long)(weight ?? 0);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Find(ushort small, float real, char letter, bool flag) =>
        Cpu.Spin(Steps) + small + (long)real + letter + (flag ? 1 : 0);

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Under_score(IntPtr handle) => Cpu.Spin(Steps) + handle.ToInt64();

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Refund()
    {
        try
        {
            throw new SoldOutException();
        }
        catch (SoldOutException)
        {
            return Cpu.Spin(Steps) + 1;
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Lock()
    {
        long sum = 0;
        try
        {
            sum += Cpu.Fibonacci(1);
        }
        finally
        {
            sum += Cpu.Spin(Steps);
        }
        return sum;
    }

    private static async Task<long> PayAsync() => await Task.FromResult(1) + Cpu.Spin(Steps);

    private static IEnumerable<long> Items()
    {
        yield return Cpu.Spin(Steps) % 10;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Total()
    {
        return Apply(count => Cpu.Spin(count) + 1) + Tax(Steps);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Tax(int count) => Cpu.Spin(count) + 2;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static long Apply(Func<int, long> function) => function(Steps) + 1;
}

internal interface IPriced
{
    long Price();
}

internal sealed class Ticket : IPriced
{
    private readonly long _price;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public Ticket() => _price = Cpu.Spin(Shapes.Steps);

    [MethodImpl(MethodImplOptions.NoInlining)]
    long IPriced.Price() => Cpu.Spin(Shapes.Steps) + _price;
}

internal sealed class Box<T>(T content)
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public long Map<TOther>(T first, TOther second) =>
        Cpu.Spin(Shapes.Steps) + first!.GetHashCode() + second!.GetHashCode() + content!.GetHashCode();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public long Hold(T other) => Cpu.Spin(Shapes.Steps) + (Equals(other, content) ? 1 : 0);

    internal sealed class Lid
    {
        private int _closings;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public long Close() => Cpu.Spin(Shapes.Steps) + _closings++;
    }
}
