# A script that writes build_id.cpp, from the VERSION and a hash of all that lies below SOURCES.
file(GLOB_RECURSE files "${SOURCES}/*.cpp" "${SOURCES}/*.h")
set(hashes "")
foreach(file ${files})
  file(SHA256 "${file}" hash)
  string(APPEND hashes "${hash}")
endforeach()
string(SHA256 hash "${hashes}")
string(SUBSTRING "${hash}" 0 12 hash)
file(WRITE build_id.cpp
  "#include \"core/engine/build_id.h\"\n\nstd::string_view cairn::buildId() {\n    return \"${VERSION}-${hash}\";\n}\n")
