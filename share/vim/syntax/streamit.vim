" StreamIt, with Millrace's additions
if exists('b:current_syntax')
  finish
endif

syntax keyword streamitStructure filter pipeline splitjoin feedbackloop struct static helper native
syntax keyword streamitStructure stateful init prework work handler
syntax keyword streamitStatement add body loop split join enqueue duplicate roundrobin to
syntax keyword streamitStatement if else for while do break continue return switch case default
syntax keyword streamitTape push pop peek
syntax keyword streamitType void boolean bit int float double complex float2 float3 float4 String portal
syntax keyword streamitConstant true false pi

" These words are not reserved, so what is around one decides whether it is a name.
syntax match streamitImport /\<import\>\ze\s*\("\|\h[[:alnum:]_.]*\s*;\)/
syntax match streamitModifier /\<\(const\|private\)\ze\s\+\h/
syntax match streamitType /\<\(long\|dcomplex\)\ze\(\(\[[^]]*\]\)*\(\s\+\h\|\s*->\)\|>\s*[(;]\|)\s*[[:alnum:]_(]\)/
syntax match streamitType /\(\w<\)\@2<=\(long\|dcomplex\)\ze[,>]/
syntax match streamitFunction /\<\(assert\|print\|println\|printf\|fprintf\|iter\)\ze\s*(/

syntax match streamitNumber /\(\<\d\+\.\=\d*\|\.\d\+\)\([eE][-+]\=\d\+\)\=[fFi]\=/
syntax match streamitNumber /\<\(0[xX]\x\+\|0[bB][01]\+\)[lL]\{0,2}\|\<\d\+[lL]\{1,2}/
syntax match streamitEscape /\\\(\o\{1,3}\|x\x\{1,2}\|u\x\{4}\|U\x\{8}\|.\)/ contained
syntax match streamitFormat /%%\|%[-+#0]*\d*\(\.\d*\)\=[hl]\{0,2}[diuoxXcsfFeEgGaA]/ contained
syntax region streamitString start=/"/ skip=/\\./ end=/"/ oneline contains=streamitEscape,streamitFormat
syntax match streamitCharacter /'\([^'\\]\|\\.\)*'/ contains=streamitEscape
syntax match streamitComment +//.*+
syntax region streamitComment start=+/\*+ end=+\*/+

highlight default link streamitStructure Structure
highlight default link streamitStatement Statement
highlight default link streamitTape Function
highlight default link streamitFunction Function
highlight default link streamitType Type
highlight default link streamitModifier StorageClass
highlight default link streamitConstant Constant
highlight default link streamitImport Include
highlight default link streamitNumber Number
highlight default link streamitEscape SpecialChar
highlight default link streamitFormat SpecialChar
highlight default link streamitString String
highlight default link streamitCharacter Character
highlight default link streamitComment Comment

let b:current_syntax = 'streamit'
