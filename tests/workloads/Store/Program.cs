// A stock service: minimal APIs, MVC and gRPC. It answers a line of input with its addresses, for
// HTTP/1.1 and HTTP/2. With the argument "client", it sends requests instead.
using System.Net;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Store;

if (args is ["client"])
{
    await Client.RunAsync();
    return;
}

WebApplicationBuilder builder = WebApplication.CreateBuilder();
builder.Logging.SetMinimumLevel(LogLevel.Warning);
builder.Services.AddControllers();
builder.Services.AddGrpc();
builder.WebHost.ConfigureKestrel(kestrel =>
{
    kestrel.Listen(IPAddress.Loopback, 0, listen => listen.Protocols = HttpProtocols.Http1);
    kestrel.Listen(IPAddress.Loopback, 0, listen => listen.Protocols = HttpProtocols.Http2);
});

WebApplication app = builder.Build();
app.MapGet("/heavy/{id}", Handlers.HeavyAsync);
app.MapGet("/light/{id}", Handlers.LightAsync);
app.MapGet("/now", Handlers.Now);
app.MapDelete("/trouble", Handlers.TroubleAsync);
app.MapControllers();
app.MapControllerRoute("default", "{controller=Home}/{action=Index}/{id?}");
app.MapGrpcService<Stock>();
await app.StartAsync();
Console.WriteLine("ready");
while (Console.ReadLine() is string line)
{
    Spin.IsRehearsal = line == "rehearse";
    Console.WriteLine($"done {string.Join(' ', app.Urls)}");
}
