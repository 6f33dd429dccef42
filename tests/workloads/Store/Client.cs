using System.Diagnostics;
using System.Globalization;
using System.Net;

namespace Store;

/// <summary>
/// Each line of input has an address, an HTTP version, seconds, and requests such as GET:/path.
/// Four clients send those in turn. A trace id is the request's place in the list, and a count.
/// </summary>
internal static class Client
{
    private static long sent;

    public static async Task RunAsync()
    {
        using var client = new HttpClient();
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            string[] words = line.Split(' ');
            await Task.WhenAll(Enumerable.Range(0, 4).Select(_ => RepeatAsync(client, words)));
            Console.WriteLine("done");
        }
    }

    private static async Task RepeatAsync(HttpClient client, string[] words)
    {
        var clock = Stopwatch.StartNew();
        do
        {
            for (int i = 3; i < words.Length; i++)
            {
                string[] parts = words[i].Split(':');
                using var request = new HttpRequestMessage(new HttpMethod(parts[0]), words[0] + parts[1])
                {
                    Version = words[1] == "2" ? HttpVersion.Version20 : HttpVersion.Version11,
                    VersionPolicy = HttpVersionPolicy.RequestVersionExact,
                };
                request.Headers.Add("traceparent", $"00-{i - 3:x16}{Interlocked.Increment(ref sent):x16}-0123456789abcdef-01");
                if (parts[1].StartsWith("/store.", StringComparison.Ordinal))
                {
                    request.Content = new ByteArrayContent(new byte[5]); // an empty message
                    request.Content.Headers.Add("Content-Type", "application/grpc");
                }
                using HttpResponseMessage response = await client.SendAsync(request);
                response.EnsureSuccessStatusCode();
            }
        }
        while (clock.Elapsed.TotalSeconds < double.Parse(words[2], CultureInfo.InvariantCulture));
    }
}
