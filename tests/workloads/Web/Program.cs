// A service with TLS and compression. It prints its two loopback addresses.
using System.Net;
using System.Security.Cryptography;
using System.Security.Cryptography.X509Certificates;

WebApplicationBuilder builder = WebApplication.CreateBuilder();
builder.Logging.ClearProviders();
builder.Services.AddResponseCompression(options => options.EnableForHttps = true);
builder.Services.AddSingleton<Web.Prices>().AddScoped<Web.Cart>();
builder.WebHost.ConfigureKestrel(kestrel =>
{
    var request = new CertificateRequest("CN=localhost", ECDsa.Create(), HashAlgorithmName.SHA256);
    X509Certificate2 certificate = request.CreateSelfSigned(DateTimeOffset.Now, DateTimeOffset.Now.AddDays(1));
    kestrel.Listen(IPAddress.Loopback, 0);
    kestrel.Listen(IPAddress.Loopback, 0, listen => listen.UseHttps(certificate));
});

WebApplication app = builder.Build();
app.UseResponseCompression();
app.MapGet("/orders/{count}", async (int count) =>
{
    await Task.Yield();
    return Enumerable.Range(0, count)
        .Select(id => new { Id = id, Name = $"order {id}", Price = id * 7919 % 1000 / 100m })
        .OrderBy(order => order.Price)
        .ToList();
});
app.MapGet("/cart", async (Web.Cart cart) =>
{
    await Task.Delay(2);
    return cart.Items.Length;
});
await app.StartAsync();
Console.WriteLine(string.Join(' ', app.Urls));
await app.WaitForShutdownAsync();
