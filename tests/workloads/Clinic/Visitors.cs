using System.Globalization;

namespace Clinic;

public static class Visitors
{
    private static readonly HttpClient Http = new(new SocketsHttpHandler { UseProxy = false });
    private static CancellationTokenSource leaving = new();
    private static int count;

    public static int Count => count;

    /// <summary>A load such as "4:20:/patients/1" is so many loops, each with a rest of so many milliseconds.</summary>
    public static void Start(string address, string[] loads)
    {
        foreach (string[] load in loads.Select(load => load.Split(':')))
        {
            for (int i = 0; i < int.Parse(load[0], CultureInfo.InvariantCulture); i++)
            {
                _ = VisitAsync(address + load[2], int.Parse(load[1], CultureInfo.InvariantCulture), leaving.Token);
            }
        }
    }

    public static void Stop() => Interlocked.Exchange(ref leaving, new()).Cancel();

    private static async Task VisitAsync(string url, int rest, CancellationToken token)
    {
        while (true)
        {
            await Task.Delay(Random.Shared.Next(2 * rest), token);
            await Http.GetByteArrayAsync(url, token);
            Interlocked.Increment(ref count);
        }
    }
}
