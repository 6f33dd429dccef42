using System.Net;
using System.Net.Sockets;
using System.Net.WebSockets;
using System.Runtime.CompilerServices;
using System.Threading.Channels;

namespace Booking;

/// <summary>Ways to await that do not end, so that the true time is the capture's length.</summary>
public static class Parked
{
    private const int Hour = 3_600_000;
    private static readonly SemaphoreSlim Closed = new(0), Gate = new(0);
    private static readonly TaskCompletionSource Never = new();
    private static readonly CancellationTokenSource Unused = new();
    private static readonly Channel<int> Full = Channel.CreateBounded<int>(1);
    private static readonly Lazy<Task> Shared = new(SleepAsync);
    private static int count;

    public static int Count => count;

    public static async Task InAsync(string way)
    {
        Task task = way switch
        {
            "semaphore" => QueueAsync(),
            "token" => QueueWithTokenAsync(),
            "gate" => PassAsync(),
            "delay" => SleepAsync(),
            "source" => ExpectAsync(),
            "channel" => WriteAsync(),
            "socket" => ReceiveAsync(),
            "http" => Desk.AskAsync(Hour),
            "all" => AllAsync(),
            "any" => AnyAsync(),
            "limit" => LimitAsync(),
            "run" => RunAsync(),
            "pooled" => ValueAsync(),
            "iterator" => IterateAsync(),
            "shared" => ShareAsync(),
            "deep" => DescendAsync(150),
            "queued" => StartAsync(),
            "blocked" => BlockAsync(),
            "yield" => YieldAsync(),
            "awaiter" => WrapAsync(),
            _ => throw new ArgumentException(way),
        };
        Interlocked.Increment(ref count);
        await task; // at: parked
    }

    public static void Release() => Gate.Release(Count);

    /// <summary>Takes the pool's one thread for good.</summary>
    public static void Starve()
    {
        using var taken = new ManualResetEventSlim();
        ThreadPool.QueueUserWorkItem(_ =>
        {
            taken.Set();
            Thread.Sleep(Hour);
        });
        taken.Wait();
    }

    public static async Task ListenAsync(HttpContext context)
    {
        using WebSocket socket = await context.WebSockets.AcceptWebSocketAsync();
        await socket.ReceiveAsync(new byte[1], default); // at: listen
    }

    private static async Task QueueAsync()
    {
        await Task.CompletedTask;
        await Closed.WaitAsync(); // at: semaphore
    }

    private static async Task QueueWithTokenAsync()
    {
        await Closed.WaitAsync(Hour, Unused.Token).ConfigureAwait(false); // at: token
    }

    private static async Task PassAsync()
    {
        await Gate.WaitAsync(); // at: gate
        Interlocked.Decrement(ref count);
    }

    private static async Task SleepAsync()
    {
        await Task.Delay(Hour); // at: delay
    }

    private static async Task ExpectAsync()
    {
        await Never.Task; // at: source
    }

    private static async Task WriteAsync()
    {
        Full.Writer.TryWrite(0);
        await Full.Writer.WriteAsync(0); // at: channel
    }

    private static async Task ReceiveAsync()
    {
        using var socket = new Socket(AddressFamily.InterNetwork, SocketType.Dgram, ProtocolType.Udp);
        socket.Bind(new IPEndPoint(IPAddress.Loopback, 0));
        await socket.ReceiveAsync(new byte[1].AsMemory(), SocketFlags.None); // at: socket
    }

    private static async Task AllAsync()
    {
        await Task.WhenAll(QueueAsync(), SleepAsync()); // at: all
    }

    private static async Task AnyAsync()
    {
        await Task.WhenAny(QueueAsync(), Task.Delay(Hour)); // at: any
    }

    private static async Task LimitAsync()
    {
        await QueueAsync().WaitAsync(TimeSpan.FromHours(1)); // at: limit
    }

    private static async Task RunAsync()
    {
        await Task.Run(QueueAsync); // at: run
    }

    private static async Task ValueAsync()
    {
        await PooledAsync(); // at: value
    }

    [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder))]
    private static async ValueTask PooledAsync()
    {
        await QueueAsync(); // at: pooled
    }

    private static async Task IterateAsync()
    {
        await using IAsyncEnumerator<int> items = ItemsAsync().GetAsyncEnumerator();
        await items.MoveNextAsync();
        await items.MoveNextAsync(); // at: iterate
    }

    private static async IAsyncEnumerable<int> ItemsAsync()
    {
        yield return 1;
        await QueueAsync(); // at: item
        yield return 2;
    }

    private static async Task ShareAsync()
    {
        await Shared.Value; // at: shared
    }

    private static async Task DescendAsync(int depth)
    {
        await (depth == 0 ? QueueAsync() : DescendAsync(depth - 1)); // at: deep
    }

    private static async Task YieldAsync()
    {
        await Task.Yield(); // at: yield
    }

    private static async Task BlockAsync()
    {
        await Task.Yield();
        Thread.Sleep(Hour);
    }

    private static async Task StartAsync()
    {
        await Task.Run(() => { }); // at: queued
    }

    private static async Task WrapAsync()
    {
        await new Awaitable(QueueAsync()); // at: awaiter
    }

    private readonly struct Awaitable(Task task)
    {
        public TaskAwaiter GetAwaiter() => task.GetAwaiter();
    }
}

/// <summary>What a service awaits by design, while it has nothing to do.</summary>
public static class Chores
{
    private static readonly Channel<int> Jobs = Channel.CreateUnbounded<int>();

    public static void Start()
    {
        _ = BeatAsync();
        _ = TickAsync();
        _ = ConsumeAsync();
        _ = AcceptAsync();
    }

    public static async Task ServeAsync(IHost host)
    {
        await host.WaitForShutdownAsync(); // at: shutdown
    }

    private static async Task BeatAsync()
    {
        while (true)
        {
            await Task.Delay(60_000); // at: beat
        }
    }

    private static async Task TickAsync()
    {
        using var timer = new PeriodicTimer(TimeSpan.FromHours(1));
        await timer.WaitForNextTickAsync(); // at: tick
    }

    private static async Task ConsumeAsync()
    {
        await Jobs.Reader.ReadAsync(); // at: consume
    }

    private static async Task AcceptAsync()
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        using TcpClient client = await listener.AcceptTcpClientAsync(); // at: accept
    }
}
