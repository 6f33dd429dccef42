using System.Buffers;
using System.Collections.Concurrent;
using System.Globalization;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text.RegularExpressions;

namespace Clinic;

// A method that the JIT inlines has no frame, so the guilty ones that are small forbid it.
public static class Faults
{
    public static string Current { get; set; } = "none";

    public static bool Has(string fault) => Current.Contains(fault, StringComparison.Ordinal);

    public static void Tidy(IServiceProvider services)
    {
        Cards.Cache.Clear();
        services.GetRequiredService<Schedule>().Forget();
        GC.Collect(2, GCCollectionMode.Aggressive, true, true);
    }
}

public sealed class Laboratory(HttpClient http)
{
    public static string Address { get; set; } = "";

    public async Task<int> FetchAsync(int milliseconds = 5)
    {
        if (Faults.Has("long-await"))
        {
            await Task.Delay(2000); // at: long-await
        }

        string url = $"{Address}/results/{(Faults.Has("slow-call") ? 1500 : milliseconds)}";
        using HttpResponseMessage response = await http.GetAsync(url); // at: slow-call
        return (int)response.StatusCode;
    }
}

public static class Risk
{
    public static async Task<long> ScoreAsync(Laboratory laboratory)
    {
        long score = await laboratory.FetchAsync();
        int rounds = Faults.Has("hot-spot") ? 20_000_000 : 1000;
        for (int i = 1; i < rounds; i++)
        {
            score = ((score * 31) + 7) % (1_000_003 + i); // at: hot-spot
        }

        return score;
    }
}

public static partial class Names
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static bool IsValid(string name)
    {
        Regex pattern = Faults.Has("regex") ? Nested() : Plain();
        bool isValid = pattern.IsMatch(name); // at: regex
        return isValid && name.Length < 100;
    }

    [GeneratedRegex(@"^(\w+\s?)*$")]
    private static partial Regex Nested();

    [GeneratedRegex(@"^[\w\s]*$")]
    private static partial Regex Plain();
}

public static class Insurance
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int GetRate(Laboratory laboratory)
    {
        int rate = laboratory.FetchAsync(400).Result; // at: sync-over-async
        return rate + 1;
    }
}

public sealed class Schedule : IDisposable
{
    private readonly SemaphoreSlim rooms = new(1);

    public event EventHandler? Changed;

    public async Task ReserveAsync()
    {
        await rooms.WaitAsync(); // at: semaphore-queue
        try
        {
            await Task.Delay(Faults.Has("semaphore-queue") ? 50 : 0);
        }
        finally
        {
            rooms.Release();
        }
    }

    public void Forget()
    {
        Changed?.Invoke(this, EventArgs.Empty);
        Changed = null;
    }

    public void Dispose() => rooms.Dispose();
}

public sealed class Display(Schedule schedule)
{
    private readonly char[] text = new char[150];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public int Show()
    {
        schedule.Changed += Refresh; // at: handler-leak
        if (!Faults.Has("handler-leak"))
        {
            schedule.Changed -= Refresh;
        }

        return text.Length;
    }

    private void Refresh(object? sender, EventArgs change) => text[0]++;
}

public sealed class Ledger
{
    private readonly object charges = new(), refunds = new();
    private long balance;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public long Charge()
    {
        lock (charges) // at: lock-convoy
        {
            Thread.Sleep(Faults.Has("lock-convoy") || Faults.Has("deadlock") ? 20 : 0);
            lock (refunds) // at: deadlock
            {
                return ++balance;
            }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public long Refund()
    {
        lock (refunds)
        {
            if (Faults.Has("deadlock"))
            {
                Thread.Sleep(20);
                lock (charges) // at: deadlock too
                {
                    balance--;
                }
            }

            return --balance;
        }
    }
}

public sealed record Card(string Name, int Size);

public static class Cards
{
    public static ConcurrentDictionary<Guid, byte[]> Cache { get; } = new();

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static Card Find(Patient patient)
    {
        Guid key = Faults.Has("static-cache") ? Guid.NewGuid() : Guid.Empty;
        if (!Cache.TryGetValue(key, out byte[]? photo))
        {
            Cache[key] = photo = new byte[60_000]; // at: static-cache
            photo.AsSpan().Fill(1);
        }

        return new Card(patient.Name, photo.Length);
    }
}

public static class Scans
{
    private static readonly byte[] Pixels = new byte[80_000];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Decode(int id)
    {
        nint image = Marshal.AllocHGlobal(Pixels.Length);
        Marshal.Copy(Pixels, 0, image, Pixels.Length); // at: native-leak
        if (!Faults.Has("native-leak"))
        {
            Marshal.FreeHGlobal(image);
        }

        return id;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Render(int id)
    {
        if (Faults.Has("large-objects"))
        {
            byte[] fresh = new byte[1_000_000]; // at: large-objects
            return fresh[id];
        }

        byte[] rented = ArrayPool<byte>.Shared.Rent(1_000_000);
        ArrayPool<byte>.Shared.Return(rented);
        return id;
    }
}

public static class Archive
{
    private static readonly object?[] Recent = new object?[300];
    private static int next;

    public static List<object> Old { get; } = [];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Read()
    {
        if (Faults.Has("blocking"))
        {
            Thread.Sleep(50); // at: blocking
        }

        object? chain = null;
        for (int i = Faults.Has("gc-pressure") || Faults.Has("long-pause") ? 20_000 : 10; i > 0; i--)
        {
            chain = new object?[] { chain }; // at: gc-pressure
        }

        Recent[Interlocked.Increment(ref next) % Recent.Length] = chain;
        return next;
    }

    /// <summary>Objects that every full collection has to visit, in no order.</summary>
    public static void Fill(int millions)
    {
        object[] all = [.. Enumerable.Range(0, millions * 1_000_000).Select(_ => new object[1])];
        Random.Shared.Shuffle(all);
        Old.Add(all);
    }
}

public static class Prescriptions
{
    public static int ReadDose(string text)
    {
        if (!Faults.Has("exceptions"))
        {
            return int.TryParse(text, out int dose) ? dose : 0;
        }

        try
        {
            return int.Parse(text, CultureInfo.InvariantCulture); // at: exceptions
        }
        catch (FormatException)
        {
            return 0;
        }
    }
}

public sealed class Housekeeper(IServiceScopeFactory scopes) : BackgroundService
{
    public static long Checksum { get; private set; }

    protected override async Task ExecuteAsync(CancellationToken stoppingToken)
    {
        using var timer = new PeriodicTimer(TimeSpan.FromMilliseconds(200));
        while (await timer.WaitForNextTickAsync(stoppingToken))
        {
            using IServiceScope scope = scopes.CreateScope();
            Checksum += scope.ServiceProvider.GetRequiredService<Records>().Patients.Count();
            if (Faults.Has("induced-gcs"))
            {
                GC.Collect(); // at: induced-gcs
            }

            if (Faults.Has("burst"))
            {
                Faults.Current = "none";
                Reindex(800);
            }
        }
    }

    /// <summary>Takes so many milliseconds of CPU time, however busy the machine is.</summary>
    [MethodImpl(MethodImplOptions.NoInlining)]
    private static void Reindex(int milliseconds)
    {
        TimeSpan end = Environment.CpuUsage.TotalTime + TimeSpan.FromMilliseconds(milliseconds);
        long sum = Checksum;
        while (Environment.CpuUsage.TotalTime < end)
        {
            for (int i = 1; i < 1_000_000; i++)
            {
                sum = ((sum * 31) + 7) % (1_000_003 + i); // at: burst
            }
        }

        Checksum = sum;
    }
}
