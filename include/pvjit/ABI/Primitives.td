// The primitives: the C functions through which generated code works on objects.
include "pvjit/ABI/PrimitiveClasses.td"

//--- References and numbers

def Retain : Make<Nothing, [Object]>;
def RetainOptional : Make<Nothing, [Object]>;
def Release : Change<Nothing, [Taken], []>;
def ReleaseOptional : Change<Nothing, [Taken], []>;
// A new reference to the object at an address, which may be 0.
def ObjectAt : Make<NewOrUnbound, [Int]>;
def Exists : Read<Bool, [Object]>;
def CurrentEpoch : Read<Status, [], [Anything]>;
// How many finalisers are waiting to run.
def Waiting : Read<Status, [], [Anything]>;
// A subclass of int is never small, so no change of class alters the answer.
def IsSmallInt : Read<Bool, [Object]>;
def IntValue : Read<IntOf<61, true>, [Object]>;
def BoxInt : Make<New, [Int]>;
def BoxFloat : Make<New, [Float]>;
def ParseInt : MayRunPython<New, [Callee, Object]>;
def ParseFloat : MayRunPython<New, [Callee, Object]>;

//--- Classes, functions and cells

def HasClass : Read<Bool, [Object, Object], [Headers]>;
def HasFlag : Read<Bool, [Object, Int], [Headers]>;
def ClassOf : Read<Borrowed, [Object], [Headers]>;
def IsInstance : MayRunPython<Status, [Object, Object]>;
// Whether the first has the code and globals of the second.
def IsLike : Read<Bool, [Object, Object], [Headers]>;
// Whether the first is the second, bound to anything.
def IsBound : Read<Bool, [Object, Object], [Headers]>;
def Receiver : Read<Borrowed, [Object]>;
def Cell : Read<Borrowed, [Object, Int]>;
def NewCell : Make<New, [Object]>;
def CellValue : Read<Borrowed, [Object], [Cells]>;
def SetCell : Change<Nothing, [Object, Taken], [Cells]>;
// Negative if finding out might run Python code.
def PlainTruth : Read<Status, [Object], [Headers, Sequences, Tables]>;
let hasNoEntry = true in
def Truth : MayRunPython<Status, [Object]>;
def TruthSlowly : MayRunPython<Status, [Object]>;

//--- Attributes and globals. An Int is an attribute's place, or the index of a dict's entry.

def NewInstance : Make<New, [Object]>;
def HasSharedKeys : Read<Bool, [Object], [Headers]>;
def HasNoDict : Read<Bool, [Object], [Headers]>;
def Attribute : Read<Borrowed, [Object, Int], [Attributes]>;
def FillAttribute : Make<Nothing, [Object, Int, Taken], [Attributes]>;
def SetAttribute : Change<Nothing, [Object, Int, Taken], [Attributes]>;
def SetAttributeToFloat : Change<Nothing, [Object, Int, Float], [Attributes]>;
def SetAttributeToInt : Change<Nothing, [Object, Int, Int], [Attributes]>;
def ClassAttribute : Read<Borrowed, [Object, Object], [Headers]>;
def Global : Read<Borrowed, [Object, Int, Object], [Tables]>;
def CanReplaceGlobal : Read<Bool, [Object, Int, Object], [Tables]>;
def ReplaceGlobal : Change<Nothing, [Object, Int, Taken], [Tables]>;

//--- Sequences. An Int is an index in range, or a bound of a slice.

def Size : Read<Count, [Object], [Sequences]>;
def NewTuple : Make<New, [Int]>;
def NewTupleOf : Make<New, [Object, Int]>;
def FillTuple : Make<Nothing, [Object, Int, Taken]>;
def FinishTuple : Make<Nothing, [Object, Int]>;
def TupleItem : Read<Borrowed, [Object, Int]>;
def NewList : Make<NewOf<"list">, [Int]>;
def FillList : Make<Nothing, [Object, Int, Taken], [Sequences]>;
def FitGathered : Make<Nothing, [Object]>;
def ListItem : Read<Borrowed, [Object, Int], [Sequences]>;
def SetListItem : Change<Nothing, [Object, Int, Taken], [Sequences]>;
def SetListItemToFloat : Change<Nothing, [Object, Int, Float], [Sequences]>;
def SetListItemToInt : Change<Nothing, [Object, Int, Int], [Sequences]>;
def Append : Change<Nothing, [Object, Taken], [Sequences]> { let builtins = ["list.append"]; }
def Pop : Change<New, [Object], [Sequences]>;
let failure = "Declines" in {
def ListSlice : Make<NewOf<"list">, [Object, Int, Int, Int]>;
def ReverseTemporary : Change<NewOf<"list">, [Object], [Sequences]>;
def SetListSlice : Change<Status, [Object, Int, Int, Object, Int], [Sequences]>;
}
def BytesItem : Read<IntOf<8, false>, [Object, Int]>;
// An array or another thread may share its memory.
def ByteArrayItem : Read<IntOf<8, false>, [Object, Int], [Anything]>;
def SetByte : Change<Nothing, [Object, Int, Int], [Anything]>;
def DequeItem : Make<New, [Object, Object, Int]>;
def DequeAppend : MayRunPython<New, [Callee, Object, Object]> { let builtins = ["deque.append"]; }
def DequeAppendLeft : MayRunPython<New, [Callee, Object, Object]> { let builtins = ["deque.appendleft"]; }
def DequePop : MayRunPython<New, [Callee, Object]> { let builtins = ["deque.pop", "deque.popleft"]; }
def HeapPush : MayRunPython<New, [Callee, Object, Object]> { let builtins = ["heapq.heappush"]; }
def HeapPop : MayRunPython<New, [Callee, Object]> { let builtins = ["heapq.heappop"]; }

//--- Dicts and sets

def DictSize : Read<Count, [Object], [Tables]>;
def SetSize : Read<Count, [Object], [Tables]>;
// Lookups that give up, with null or a negative number, where they might run Python code.
def LookUp : Read<Borrowed, [Object, Object], [Tables]>;
def FindItem : Read<Borrowed, [Object, Object], [Tables]>;
def FindInSet : Read<Status, [Object, Object], [Tables]>;
def DictItem : MayRunPython<New, [Object, Object]>;
def DictContains : MayRunPython<Status, [Object, Object]>;
def SetDictItem : MayRunPython<Status, [Object, Object, Object]>;
def DeleteDictItem : MayRunPython<Status, [Object, Object]>;
let optionalCount = 1 in {
def DictGet : MayRunPython<New, [Callee, Object, Object, Object]>;
def DictPop : MayRunPython<New, [Callee, Object, Object, Object]> { let builtins = ["dict.pop"]; }
def DictSetDefault : MayRunPython<New, [Callee, Object, Object, Object]> { let builtins = ["dict.setdefault"]; }
}
def NewSet : Make<NewOf<"set">, []>;
def SetContains : MayRunPython<Status, [Object, Object]>;
def AddToSet : MayRunPython<New, [Callee, Object, Object]> { let builtins = ["set.add"]; }
let failure = "Declines" in
def AddIfNew : Change<Status, [Object, Object, Int, Object], [Tables, Sequences]>;

//--- Strings

def StrLength : Read<Count, [Object]>;
def StrItem : Make<NewOf<"str">, [Object, Int]>;
def StrEquals : Read<Bool, [Object, Object]>;
def StrContains : Read<Bool, [Object, Object]>;
def AreStrs : Read<Bool, [Object, Object]>;
def Ordinal : Read<IntOf<21, false>, [Object]>;
def StrIsAlnum : Read<Bool, [Object]> { let builtins = ["str.isalnum"]; }
def StrIsAlpha : Read<Bool, [Object]> { let builtins = ["str.isalpha"]; }
def StrIsDigit : Read<Bool, [Object]> { let builtins = ["str.isdigit"]; }
def StrIsSpace : Read<Bool, [Object]> { let builtins = ["str.isspace"]; }
let failure = "Declines" in {
def StrSlice : Make<NewOf<"str">, [Object, Int, Int, Int]>;
def StrStrip : Make<NewOf<"str">, [Object, Object]>;
def StrConcat : Make<NewOf<"str">, [Object, Object]>;
// The tail comes first. The string grows in place if nothing else has it.
def StrAppend : Change<NewOf<"str">, [Object, Taken], []>;
}
def StrLower : MayRunPython<New, [Callee, Object]> { let builtins = ["str.lower"]; }
def StrJoin : MayRunPython<New, [Callee, Object, Object]>;
let optionalCount = 1 in
def StrSplit : MayRunPython<NewOf<"list">, [Callee, Object, Object]>;

//--- Iterators, generators and handlers

def Iterate : MayRunPython<New, [Object]>;
// These give the marker pvjitExhausted at the end.
let hasNoEntry = true in
def Next : MayRunPython<New, [Object]>;
def NextSlowly : MayRunPython<New, [Object]>;
let optionalCount = 1 in
def NextOr : MayRunPython<New, [Callee, Object, Object]> { let builtins = ["next"]; }
def All : MayRunPython<New, [Callee, Object]> { let builtins = ["all"]; }
def Any : MayRunPython<New, [Callee, Object]> { let builtins = ["any"]; }
def ResumeOffset : Read<Count, [Object], [Frames]>;
def TakeSlot : Make<NewOrUnbound, [Object, Int], [Frames]>;
def TakeBoundSlot : Make<New, [Object, Int], [Frames]>;
let mayFree = false in {
def PutSlot : Change<Nothing, [Object, Int, Taken], [Frames]>;
def Suspend : Change<Nothing, [Object, Int, Int, Int], [Frames]>;
}
def SwapException : Change<New, [Taken], [Frames]>;

//--- Instructions on any objects. A first Int is the operator, or the instruction's argument.

def Unary : RunsPython<New, [Int, Object]>;
def Binary : Generic<New, [Int, Object, Object]>;
def InPlace : Generic<New, [Int, Object, Object]>;
def Compare : Generic<New, [Int, Object, Object]>;
def Contains : Generic<Status, [Object, Object]>;
def Length : Generic<New, [Object]>;
def GetItem : RunsPython<New, [Object, Object]>;
def SetItem : Generic<Status, [Object, Object, Object]>;
def DelItem : RunsPython<Status, [Object, Object]>;
// The name comes first.
def GetAttr : RunsPython<New, [Object, Object]>;
def SetAttr : RunsPython<Status, [Object, Object, Object]>;
def DelAttr : RunsPython<Status, [Object, Object]>;
def GetGlobal : Generic<New, [Object]>;
def SetGlobal : RunsPython<Status, [Object, Object]>;
def DelGlobal : RunsPython<Status, [Object]>;
def SuperAttr : RunsPython<New, [Object, Object, Object, Object]>;

// These only allocate, which is as quick as it could be.
let slowName = "" in {
def Tuple : Generic<New, [Objects]>;
def ListToTuple : Generic<NewOf<"tuple">, [Object]>;
def Dict : Generic<NewOf<"dict">, [Objects]>;
def Function : Generic<New, [Int, Objects]>;
def FunctionAttribute : Generic<New, [Int, Object, Object]>;
}
def Set : Generic<NewOf<"set">, [Objects]>;
def Slice : Generic<New, [Objects]>;
def Join : Generic<NewOf<"str">, [Objects]>;
def Format : Generic<New, [Int, Objects]>;
def Convert : Generic<New, [Int, Object]>;
def ListExtend : RunsPython<Status, [Object, Object]>;
def SetAdd : RunsPython<Status, [Object, Object]>;
def SetUpdate : RunsPython<Status, [Object, Object]>;
def DictUpdate : RunsPython<Status, [Object, Object]>;
def DictMerge : RunsPython<Status, [Object, Object]>;
def Unpack : RunsPython<New, [Int, Object]>;
def UnpackStar : RunsPython<New, [Int, Object]>;

def Call : RunsPython<New, [Objects]>;
// The last operand is the tuple of the keywords' names.
def CallKeywords : RunsPython<New, [Objects]>;
// As one of those two, by the Int. The frame has given its operands away, and waits for the result.
let slowName = "Call" in
def CallTaking : RunsPython<New, [Int, TakenObjects]>;
def CallUnpacked : RunsPython<New, [Objects]>;
// For a builtin that runs no Python code on numbers and strings. The Int is 1 for a method.
let slowName = "" in
def CallInert : Generic<New, [Int, Objects]>;

def Delegate : RunsPython<New, [Object]>;
// Gives the marker when the receiver has ended, and Returned then gives its result.
def Send : Generic<New, [Object, Object]>;
def Returned : Generic<New, []>;
def Raise : RunsPython<Status, [Objects]>;
def Reraise : Generic<Status, [Object]>;
def MatchException : Generic<Status, [Object, Object]>;
def EnterWith : RunsPython<New, [Object]>;
def GetSpecial : RunsPython<New, [Int, Object]>;
def MatchClass : RunsPython<New, [Int, Objects]>;
// What is left of an instruction whose inlined special method has given the first operand.
def Finish : RunsPython<New, [Object, Objects]>;
// Has CPython run the instruction alone, and gives a tuple of what that leaves on the stack.
def Step : Generic<New, [ObjectsOrNull]>;
