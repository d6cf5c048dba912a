// What a record of Primitives.td can say. tools/pvjit-tblgen turns the records into the compiler's
// table and into the runtime's C prototypes, so the two cannot disagree.

// The parts of the heap that a primitive may read or write.
class Storage;
def Sequences : Storage;  // the items and lengths of lists, deques and bytearrays
def Tables : Storage;     // the contents of dicts and sets, and so globals
def Attributes : Storage; // the attributes of instances
def Cells : Storage;
def Frames : Storage;     // a generator's frame, and the exception that is being handled
def Headers : Storage;    // what only Python code changes, such as an object's class
def Anything : Storage;

// `kind` is a case of Parameter in Primitives.h. A value that is no object is boxed for the call.
class Parameter<string kind_, string cType_> {
  string kind = kind_;
  string cType = cType_;
  bit isOptional = false;
  bit isVariadic = false;
}
def Int : Parameter<"Int", "int64_t">;
def Float : Parameter<"Float", "double">;
def Object : Parameter<"Object", "PyObject *">;
// The primitive takes over the reference.
def Taken : Parameter<"Taken", "PyObject *">;
// For a builtin: the function or method itself, to which unusual cases can be left.
def Callee : Parameter<"Callee", "PyObject *">;
// Any number of last operands, as a pointer and a count.
let isVariadic = true in {
def Objects : Parameter<"Objects", "PyObject **">;
def TakenObjects : Parameter<"TakenObjects", "PyObject **">;
let isOptional = true in
def ObjectsOrNull : Parameter<"Objects", "PyObject **">;
}

// `kind` is a case of Result in Primitives.h.
class Result<string kind_, string cType_> {
  string kind = kind_;
  string cType = cType_;
  int width = 64;
  bit isSigned = true;
  // The builtin class of a new object, if that is certain.
  string className = "";
}
def Nothing : Result<"Nothing", "void">;
def Bool : Result<"Bool", "bool">;
class IntOf<int width_, bit isSigned_> : Result<"Int", "int64_t"> {
  let width = width_;
  let isSigned = isSigned_;
}
// Negative for a failure.
def Status : IntOf<64, true>;
def Count : IntOf<60, false>;
def Borrowed : Result<"Borrowed", "PyObject *">;
def New : Result<"New", "PyObject *">;
class NewOf<string name> : Result<"New", "PyObject *"> { let className = name; }
// Null stands for an unbound variable.
def NewOrUnbound : Result<"NewOrUnbound", "PyObject *">;

// The C function is `pvjit` followed by the record's name. Use one of the subclasses below.
class Primitive<Result result_, list<Parameter> parameters_> {
  Result result = result_;
  list<Parameter> parameters = parameters_;
  list<Storage> reads = [];
  list<Storage> writes = [];
  // Python code could tell that it ran, so an exit must not go back to before it.
  bit isObservable = false;
  // It allocates or changes objects, which a mere read does not.
  bit isSlow = true;
  // It may drop a reference, or look at a reference count.
  bit mayFree = false;
  // A case of Failure in Primitives.h.
  string failure = "Never";
  // Its entry shows the frames first, so the C function need not call pvjitEnterPython.
  bit showsFrames = false;
  // Generated code calls it with no entry around it, so that LLVM can inline it.
  bit hasNoEntry = false;
  // What `explain` calls it in a loop, if it is no quicker than CPython.
  string slowName = "";
  // The builtins that it implements, and how many of their arguments may be left out. The marker
  // pvjitExhausted stands for those.
  list<string> builtins = [];
  int optionalCount = 0;
}

class Read<Result result, list<Parameter> parameters, list<Storage> what = []>
    : Primitive<result, parameters> {
  // A borrowed object is kept alive from here on, which Python code could see in its count.
  let reads = !if(!and(!empty(what), !eq(result.kind, "Borrowed")), [Headers], what);
  let isSlow = false;
}

// Allocates an object, or fills one that Python code has not seen yet.
class Make<Result result, list<Parameter> parameters, list<Storage> what = []>
    : Primitive<result, parameters> {
  let writes = what;
}

// Changes objects, and runs no Python code.
class Change<Result result, list<Parameter> parameters, list<Storage> what>
    : Primitive<result, parameters> {
  let writes = what;
  let isObservable = true;
  let mayFree = true;
}

// May run Python code, and raise. Its first two parameters are SITE, which it passes to
// pvjitEnterPython before it runs any.
class MayRunPython<Result result, list<Parameter> parameters> : Change<result, parameters, [Anything]> {
  let failure = "Raises";
}

// An instruction through the C API, for operands of any class.
class Generic<Result result, list<Parameter> parameters> : MayRunPython<result, parameters> {
  let slowName = NAME;
}

// The same, if it is not worth looking at the operands to save showing the frames.
class RunsPython<Result result, list<Parameter> parameters> : Generic<result, parameters> {
  let showsFrames = true;
}
