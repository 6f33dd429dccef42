// Prints a line for each GC, trigger, allocation tick and exception in a dotnet-trace recording.
using System;
using Microsoft.Diagnostics.Tracing;

using var source = new EventPipeEventSource(args[0]);
source.Clr.GCStart += gc => Console.WriteLine($"gc {(int)gc.Reason} {gc.Depth} {gc.Type}");
source.Clr.GCTriggered += trigger => Console.WriteLine($"trigger {(int)trigger.Reason}");
source.Clr.GCAllocationTick += tick => Console.WriteLine($"tick {tick.TypeName} {tick.ObjectSize}");
source.Clr.ExceptionStart += exception => Console.WriteLine($"exception {exception.ExceptionType}");
source.Process();
Console.WriteLine($"lost {source.EventsLost}");
