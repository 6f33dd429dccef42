using Microsoft.AspNetCore.Mvc;
using Microsoft.EntityFrameworkCore;

namespace Clinic;

[ApiController]
public sealed class PatientsController(Records records) : ControllerBase
{
    [HttpGet("/patients/{id}")]
    public async Task<Card> GetAsync(int id)
    {
        Patient patient = await records.Patients.AsNoTracking().SingleAsync(each => each.Id == id);
        return Cards.Find(patient);
    }

    [HttpGet("/wards/{ward}")]
    public Task<List<Patient>> ListAsync(int ward) => records.Patients.AsNoTracking().Where(each => each.Ward == ward).ToListAsync();

    [HttpGet("/names/{name}")]
    public bool Check(string name) => Names.IsValid(name);

    [HttpGet("/doses/{text}")]
    public int Doses(string text) => text.Split(',').Sum(Prescriptions.ReadDose);

    [HttpGet("/archive")]
    public int Read() => Archive.Read();

    [HttpGet("/scans/{id}")]
    public int Scan(int id) => Scans.Decode(id) + Scans.Render(id);
}

[ApiController]
public sealed class VisitsController(Laboratory laboratory, Schedule schedule, Ledger ledger) : ControllerBase
{
    [HttpGet("/results")]
    public Task<int> ResultsAsync() => laboratory.FetchAsync();

    [HttpGet("/risk")]
    public Task<long> RiskAsync() => Risk.ScoreAsync(laboratory);

    [HttpGet("/legacy")]
    public async Task<int> LegacyAsync() => Faults.Has("sync-over-async") ? Insurance.GetRate(laboratory) : await laboratory.FetchAsync();

    [HttpGet("/rooms")]
    public Task ReserveAsync() => schedule.ReserveAsync();

    [HttpGet("/board")]
    public int Board() => Enumerable.Range(0, 50).Sum(_ => new Display(schedule).Show());

    [HttpGet("/charges")]
    public long Charge() => ledger.Charge();

    [HttpGet("/refunds")]
    public long Refund() => ledger.Refund();
}
