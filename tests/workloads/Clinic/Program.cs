// A service with MVC, EF Core, HttpClient and a background worker, in which faults can be turned on.
// With the argument "outside", it is that service's clients and its laboratory. Each line of input is a job.
using System.Globalization;
using System.Net;
using Clinic;
using Microsoft.EntityFrameworkCore;

bool isOutside = args is ["outside"];
WebApplicationBuilder builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
builder.WebHost.ConfigureKestrel(kestrel => kestrel.Listen(IPAddress.Loopback, 0));
if (!isOutside)
{
    string database = Path.Combine(Path.GetTempPath(), $"clinic-{Environment.ProcessId}.db");
    builder.Services.AddControllers();
    builder.Services.AddDbContextPool<Records>(options => options.UseSqlite($"Data Source={database}"));
    builder.Services.AddHttpClient<Laboratory>().ConfigurePrimaryHttpMessageHandler(() => new SocketsHttpHandler { UseProxy = false });
    builder.Services.AddSingleton<Schedule>().AddSingleton<Ledger>().AddHostedService<Housekeeper>();
}

WebApplication app = builder.Build();
int inFlight = 0;
if (isOutside)
{
    app.MapGet("/results/{milliseconds}", (int milliseconds) => Task.Delay(milliseconds));
}
else
{
    Records.Fill(app.Services);
    app.Use(async (context, next) =>
    {
        context.Response.Headers["X-Clinic"] = "1";
        Interlocked.Increment(ref inFlight);
        try
        {
            await next(context);
        }
        finally
        {
            Interlocked.Decrement(ref inFlight);
        }
    });
    app.MapControllers();
}

app.StartAsync().Wait();
Console.WriteLine("ready");
while (Console.ReadLine() is string line)
{
    string[] words = line.Split(' ');
    string answer = "";
    switch (words[0])
    {
        case "address": answer = app.Urls.First(); break;
        case "laboratory": Laboratory.Address = words[1]; break;
        case "fault": Faults.Current = words[1]; break;
        case "fill": Archive.Fill(int.Parse(words[1], CultureInfo.InvariantCulture)); break;
        case "tidy": Faults.Tidy(app.Services); break;
        case "visit": Visitors.Start(words[1], words[2..]); break;
        case "visits": answer = Visitors.Count.ToString(CultureInfo.InvariantCulture); break;
        case "requests": answer = Volatile.Read(ref inFlight).ToString(CultureInfo.InvariantCulture); break;
        case "leave": Visitors.Stop(); break;
        default: throw new ArgumentException(line);
    }

    Console.WriteLine($"done {answer}");
}
