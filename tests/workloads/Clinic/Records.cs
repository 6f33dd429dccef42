using Microsoft.EntityFrameworkCore;

namespace Clinic;

public sealed class Patient
{
    public int Id { get; set; }
    public string Name { get; set; } = "";
    public int Ward { get; set; }
}

public sealed class Records(DbContextOptions<Records> options) : DbContext(options)
{
    public DbSet<Patient> Patients => Set<Patient>();

    public static void Fill(IServiceProvider services)
    {
        using IServiceScope scope = services.CreateScope();
        Records records = scope.ServiceProvider.GetRequiredService<Records>();
        records.Database.EnsureCreated();
        records.Patients.AddRange(Enumerable.Range(1, 200).Select(id => new Patient { Name = $"Patient {id}", Ward = id % 10 }));
        records.SaveChanges();
    }
}
