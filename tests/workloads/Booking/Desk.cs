using System.Diagnostics;
using System.Globalization;
using Microsoft.AspNetCore.Mvc;

namespace Booking;

/// <summary>Awaits that time themselves.</summary>
public static class Desk
{
    private static readonly SemaphoreSlim Clerks = new(4);
    private static readonly HttpClient Http = new(new SocketsHttpHandler { UseProxy = false }) { Timeout = Timeout.InfiniteTimeSpan };
    private static long queued, served, called;

    public static string Backend { get; set; } = "";

    public static async Task<string> ReserveAsync(int id)
    {
        long start = Stopwatch.GetTimestamp();
        await Clerks.WaitAsync(); // at: queue
        start = Add(ref queued, start);
        await Task.Delay(20); // at: serve
        Add(ref served, start);
        Clerks.Release();
        return id.ToString(CultureInfo.InvariantCulture);
    }

    public static async Task<string> AskAsync(int milliseconds)
    {
        long start = Stopwatch.GetTimestamp();
        string answer = await Http.GetStringAsync($"{Backend}/slow/{milliseconds}"); // at: call
        Add(ref called, start);
        return answer;
    }

    public static Task WorkAsync(int milliseconds, int workers) =>
        Client.RepeatAsync(milliseconds, Enumerable.Repeat<Func<Task>>(() => ReserveAsync(0), workers));

    /// <summary>Nanoseconds since the last call: queued, served and in the backend.</summary>
    public static string TakeTimes() =>
        $"{Interlocked.Exchange(ref queued, 0)} {Interlocked.Exchange(ref served, 0)} {Interlocked.Exchange(ref called, 0)}";

    private static long Add(ref long total, long start)
    {
        long now = Stopwatch.GetTimestamp();
        Interlocked.Add(ref total, now - start);
        return now;
    }
}

[ApiController]
public sealed class PricesController : ControllerBase
{
    [HttpGet("prices/{milliseconds}")]
    public async Task<IActionResult> QuoteAsync(int milliseconds)
    {
        return Ok(await Desk.AskAsync(milliseconds)); // at: quote
    }
}
