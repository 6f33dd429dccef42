using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;

namespace Demo;

/// <summary>A shop with three faults for dotprof to find. It runs for a minute at most.</summary>
internal static class Program
{
    private static void Main()
    {
        var clock = Stopwatch.StartNew();
        for (int request = 1; clock.Elapsed.TotalMinutes < 1; request++)
        {
            List<Order> orders = Orders.Load(2_000);
            Pricing.CountEqualPrices(orders);
            if (request % 10 == 0)
            {
                Invoices.Render(orders);
            }
            if (request % 50 == 0)
            {
                Cache.Trim();
            }
        }
    }
}

internal sealed record Order(int Id, long Price);

internal static class Orders
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static List<Order> Load(int count)
    {
        var orders = new List<Order>();
        for (int id = 0; id < count; id++)
        {
            orders.Add(new Order(id, id * 7919 % 1000));
        }
        return orders;
    }
}

internal static class Pricing
{
    /// <summary>The first fault: quadratic time.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int CountEqualPrices(List<Order> orders)
    {
        int pairs = 0;
        foreach (Order first in orders)
        {
            foreach (Order second in orders)
            {
                pairs += first.Price == second.Price ? 1 : 0;
            }
        }
        return pairs;
    }
}

internal static class Invoices
{
    /// <summary>The second fault: a new large buffer for every invoice.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static byte[] Render(List<Order> orders)
    {
        byte[] page = new byte[2_000_000];
        BitConverter.GetBytes(orders.Sum(order => order.Price)).CopyTo(page, 0);
        return page;
    }
}

internal static class Cache
{
    /// <summary>The third fault: a full, blocking collection.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Trim()
    {
        GC.Collect();
        return GC.CollectionCount(2);
    }
}
