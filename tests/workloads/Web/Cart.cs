namespace Web;

internal sealed class Prices
{
    public event Action? Changed;

    public void Change() => Changed?.Invoke();
}

/// <summary>Each request has one, which leaks.</summary>
internal sealed class Cart
{
    public Cart(Prices prices) => prices.Changed += () => Array.Clear(Items);

    public long[] Items { get; } = new long[500];
}
