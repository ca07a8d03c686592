# Where an installation has them.
foreach header : ['crc.h', 'igzip_lib.h']
  configure_file(input: '../include' / header, output: header, copy: true)
endforeach
