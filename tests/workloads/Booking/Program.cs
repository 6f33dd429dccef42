// A service whose requests mostly await, and which times its own awaits. A second one is its client
// and its backend. With the argument "worker" it starts no server. Each line of input is a job.
using System.Globalization;
using System.Net;
using Booking;
using Microsoft.AspNetCore.Server.Kestrel.Core;

string addresses = "";
if (args is not ["worker"])
{
    WebApplicationBuilder builder = WebApplication.CreateBuilder();
    builder.Logging.SetMinimumLevel(LogLevel.Error);
    builder.Services.AddControllers();
    builder.WebHost.ConfigureKestrel(kestrel =>
    {
        kestrel.Listen(IPAddress.Loopback, 0, listen => listen.Protocols = HttpProtocols.Http1);
        kestrel.Listen(IPAddress.Loopback, 0, listen => listen.Protocols = HttpProtocols.Http2);
    });
    WebApplication app = builder.Build();
    app.UseWebSockets();
    app.MapGet("/seats/{id}", Desk.ReserveAsync);
    app.MapGet("/busy", Memory.Churn);
    app.MapGet("/slow/{milliseconds}", (int milliseconds) => Task.Delay(milliseconds));
    app.MapGet("/parked/{way}", Parked.InAsync);
    app.Map("/socket", Parked.ListenAsync);
    app.MapControllers();
    app.StartAsync().Wait();
    addresses = string.Join(' ', app.Urls);
    _ = Chores.ServeAsync(app);
}

Chores.Start();
Console.WriteLine("ready");
while (Console.ReadLine() is string line)
{
    string[] words = line.Split(' ');
    int Number(int index) => int.Parse(words[index], CultureInfo.InvariantCulture);
    string answer = "";
    switch (words[0])
    {
        case "addresses": answer = addresses; break;
        case "backend": Desk.Backend = words[1]; break;
        case "times": answer = Desk.TakeTimes(); break;
        case "load": Client.LoadAsync(words[1], words[2], Number(3), words[4..]).Wait(); break;
        case "send": Client.Send(words[1], words[2], words[3..]); break;
        case "socket": Client.OpenSocketAsync(words[1]).Wait(); break;
        case "work": Desk.WorkAsync(Number(1), Number(2)).Wait(); break;
        case "park": Array.ForEach(words[1..], way => _ = Parked.InAsync(way)); break;
        case "parked": answer = Parked.Count.ToString(CultureInfo.InvariantCulture); break;
        case "release": Parked.Release(); break;
        case "starve": Parked.Starve(); break;
        case "pin": Memory.Pin(); break;
        case "hide": Memory.Hide(Number(1)); break;
        case "fill": Memory.Fill(Number(1)); break;
        case "collect": GC.Collect(Number(1), GCCollectionMode.Forced, true, true); break;
        default: throw new ArgumentException(line);
    }

    Console.WriteLine($"done {answer}");
}
