using System.Diagnostics;
using System.Globalization;
using System.Net;
using System.Net.WebSockets;

namespace Booking;

/// <summary>A protocol is "1", "2", or "close" for a connection for each request.</summary>
public static class Client
{
    private static readonly HttpClient Http = new(new SocketsHttpHandler { UseProxy = false, EnableMultipleHttp2Connections = true }) { Timeout = Timeout.InfiniteTimeSpan };
    private static readonly List<ClientWebSocket> Sockets = [];

    /// <summary>A load such as "20:/seats/1" is so many loops that ask for this path.</summary>
    public static Task LoadAsync(string address, string protocol, int milliseconds, string[] loads) =>
        RepeatAsync(milliseconds, loads.Select(load => load.Split(':')).SelectMany(load =>
            Enumerable.Repeat<Func<Task>>(() => GetAsync(address + load[1], protocol), int.Parse(load[0], CultureInfo.InvariantCulture))));

    public static void Send(string address, string protocol, string[] paths) =>
        Array.ForEach(paths, path => _ = GetAsync(address + path, protocol));

    public static Task OpenSocketAsync(string address)
    {
        Sockets.Add(new ClientWebSocket { Options = { Proxy = null } });
        return Sockets[^1].ConnectAsync(new Uri($"ws{address[4..]}/socket"), default);
    }

    public static async Task RepeatAsync(int milliseconds, IEnumerable<Func<Task>> steps)
    {
        var clock = Stopwatch.StartNew();
        await Task.WhenAll(steps.Select(async step =>
        {
            while (clock.ElapsedMilliseconds < milliseconds)
            {
                await step();
            }
        }));
    }

    private static async Task GetAsync(string url, string protocol)
    {
        using var request = new HttpRequestMessage(HttpMethod.Get, url)
        {
            Version = protocol == "2" ? HttpVersion.Version20 : HttpVersion.Version11,
            VersionPolicy = HttpVersionPolicy.RequestVersionExact,
            Headers = { ConnectionClose = protocol == "close" },
        };
        using HttpResponseMessage response = await Http.SendAsync(request);
        response.EnsureSuccessStatusCode();
    }
}
