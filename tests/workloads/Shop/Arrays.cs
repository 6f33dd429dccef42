using System.Runtime.CompilerServices;

namespace Shop;

/// <summary>Large arrays, each of a type of its own, in the places where people write them.</summary>
internal sealed class Arrays
{
    private static object? kept;
    private static int count;
    private readonly uint[] first;
    private readonly ulong[] second;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private Arrays(int size)
    {
        first = new uint[size]; // at: uint
        second = new ulong[size]; // at: ulong
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Make(int size)
    {
        count = Same(size);
        var bytes = new byte[size]; // at: byte
        Keep(bytes);
        kept = new int[size]; // at: int
        Keep(new long[size]); // at: long
        count++;
        var shorts = new short[Same(size)]; // at: short
        var chars = new char[size]; // at: char
        Keep(shorts);
        Keep(chars);
        if (count < 0)
        {
            return 0;
        }
        Keep(Doubles(size));
        var both = new Arrays(size);
        return both.first.Length + both.second.Length;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static double[] Doubles(int size)
    {
        count++;
        return new double[size]; // at: double
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static int Same(int value) => value;

    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Keep(object value) => kept = value;
}
