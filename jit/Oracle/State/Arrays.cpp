// Snapshots of arrays, and of other objects that export memory.
#include "ArrayHeader.h"
#include "Photographer.h"

#include "pvjit/Runtime/NumPy/NumPy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace pvjit::oracle {
namespace {

/// NumPy's code for an element of a buffer, or "" if it is no plain number.
std::string elementOf(const Py_buffer &view) {
  llvm::StringRef format = llvm::StringRef(view.format ? view.format : "B").ltrim("@=<");
  for (auto [kind, letters] : {std::pair{'i', "bhilqn"}, {'u', "BHILQN"}, {'f', "fd"}})
    if (format.size() == 1 && llvm::StringRef(letters).contains(format[0]))
      return fmt::format("{}{}", kind, view.itemsize);
  return "";
}

} // namespace

void Photographer::addArray(Snapshot &snapshot, PyObject *object) {
  Ref array = importModule("numpy").attribute("asarray")(Ref::borrow(object));
  Ref dtype = array.attribute("dtype");
  if (!dtype || !numpy::isLoaded()) {
    snapshot.clarity = Clarity::Opaque;
    return;
  }
  auto flag = [&](const char *name) {
    return array.attribute("flags").attribute(name).get() == Py_True;
  };
  if (numpy::isArray(object))
    snapshot.type +=
        fmt::format(" {} {} {}", textOf(dtype.get()), reprOf(array.attribute("shape").get()),
                    flag("c_contiguous")   ? "C"
                    : flag("f_contiguous") ? "F"
                                           : "strided");
  llvm::append_range(snapshot.shape, ArrayHeader(array.get()).shape);

  std::string code = textOf(dtype.attribute("str").get()).substr(1);
  // Any half is a float, and a long double has padding that means nothing.
  code = code == "f2" ? "f4" : code;
  if (llvm::is_contained(
          {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"}, code)) {
    Ref bytes = array.attribute("astype")(toStr(code)).attribute("tobytes")();
    snapshot.element = code;
    if (bytes)
      snapshot.bytes.assign(PyBytes_AS_STRING(bytes.get()), PyBytes_GET_SIZE(bytes.get()));
    else
      snapshot.clarity = Clarity::Opaque;
  } else {
    // The unit of a time is in its dtype alone.
    snapshot.text = numpy::isArray(object) ? "" : textOf(dtype.get());
    Ref plain = code == "f16" || code == "c32" ? array.attribute("astype")(toStr("U64")) : array;
    add(snapshot, ".tolist()", plain.attribute("tolist")().get());
  }
  if (census && numpy::isArray(object))
    addPlacement(snapshot, object);
}

/// Says whose memory a view is of. The rest of a new array's may never have been written.
void Photographer::addPlacement(Snapshot &snapshot, PyObject *array) {
  ArrayHeader view(array), owner = view;
  while (owner.isViewOfArray())
    owner = ArrayHeader(owner.base);
  Snapshot placement{".<memory>", view.isWritable ? "writable" : "read-only"};
  if (owner.base)
    add(placement, ".base", owner.base);

  // What it is placed against: an owner that was there before, or else the first view of it.
  std::optional<uint32_t> index = census->indexOf(owner.object);
  Visit mark =
      index ? Visit{Census::tokenOf(*index), Ref::borrow(owner.object)}
            : firstViews.try_emplace(owner.object, Visit{path, Ref::borrow(array)}).first->second;
  if (mark.object.get() != array && !view.memory().empty())
    placement.text = fmt::format("{} bytes into {} ",
                                 view.data - ArrayHeader(mark.object.get()).data, mark.path);
  for (auto [length, stride] : llvm::zip(view.shape, view.strides))
    if (length > 1 && !view.memory().empty())
      placement.text += fmt::format("with stride {} ", stride);
  snapshot.children.push_back(std::move(placement));
}

bool Photographer::addExportedMemory(Snapshot &snapshot, PyObject *object) {
  ExportedMemory memory(object);
  if (!memory)
    return false;
  const Py_buffer &view = memory.view;
  llvm::ArrayRef shape(view.shape, view.shape ? view.ndim : 0);
  snapshot.text = fmt::format("of {} [{}]{}", view.format ? view.format : "B",
                              fmt::join(shape, ", "), view.readonly != 0 ? ", read-only" : "");
  snapshot.element = elementOf(view);
  if (snapshot.element.empty() || !view.shape)
    snapshot.shape = {view.len}, snapshot.element = "u1";
  else
    llvm::append_range(snapshot.shape, shape);
  snapshot.bytes.resize(view.len);
  if (memory.holdsAddresses() ||
      PyBuffer_ToContiguous(snapshot.bytes.data(), &view, view.len, 'C') < 0)
    snapshot.clarity = Clarity::Opaque;

  if (PyObject *source = PyMemoryView_Check(object) ? PyMemoryView_GET_BASE(object) : nullptr) {
    if (ExportedMemory whole(source); whole)
      snapshot.text +=
          fmt::format(", {} bytes in, with strides {}",
                      static_cast<char *>(view.buf) - static_cast<char *>(whole.view.buf),
                      llvm::ArrayRef(view.strides, view.strides ? view.ndim : 0));
    add(snapshot, ".obj", source);
  }
  return true;
}

} // namespace pvjit::oracle
