# Writes the bytes of INPUT to OUTPUT as a C initialiser. ccache does not follow `#embed`.
file(READ "${INPUT}" bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE "${OUTPUT}" "${bytes}\n")
