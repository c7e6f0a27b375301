id: millrace_stream
label: Millrace Stream
category: '[Millrace]'
flags: [python]

parameters:
-   id: source
    label: Source File
    dtype: file_open
-   id: top
    label: Top Stream
    dtype: string
    default: ''
    hide: ${ 'none' if top else 'part' }
-   id: parameters
    label: Parameters
    dtype: raw
    default: dict()
    hide: ${ 'none' if parameters else 'part' }
-   id: settings
    label: Settings
    dtype: raw
    default: dict()
    hide: ${ 'none' if settings else 'part' }
-   id: in_type
    label: Input Type
    dtype: enum
    default: float
    options: [complex, float, int, short, byte, fc64, f64, s64, sc16, sc8]
    option_labels: &labels [Complex, Float, Int, Short, Byte, Complex Double, Double, Long,
        Complex Short, Complex Signed Byte]
    option_attributes: &attributes
        samples: [complex64, float32, int32, int16, uint8, complex128, float64, int64, int16, int8]
    hide: part
-   id: num_inputs
    label: Num Inputs
    dtype: int
    default: '1'
    hide: part
-   id: in_vlen
    label: Input Vector Length
    dtype: int
    default: '1'
    hide: part
-   id: out_type
    label: Output Type
    dtype: enum
    default: float
    options: [complex, float, int, short, byte, fc64, f64, s64, sc16, sc8]
    option_labels: *labels
    option_attributes:
        <<: *attributes
    hide: part
-   id: num_outputs
    label: Num Outputs
    dtype: int
    default: '1'
    hide: part
-   id: out_vlen
    label: Output Vector Length
    dtype: int
    default: '1'
    hide: part
-   id: device
    label: Device
    dtype: string
    default: auto
    hide: part
-   id: buffer_bytes
    label: Buffer (bytes)
    dtype: int
    default: '2097152'
    hide: part

inputs:
-   domain: stream
    dtype: ${ in_type }
    vlen: ${ in_vlen }
    multiplicity: ${ num_inputs }
-   domain: message
    id: cmd
    optional: true

outputs:
-   domain: stream
    dtype: ${ out_type }
    vlen: ${ out_vlen }
    multiplicity: ${ num_outputs }

asserts:
- ${ num_inputs >= 0 and num_outputs >= 0 and num_inputs + num_outputs > 0 }
- ${ in_vlen > 0 and out_vlen > 0 }
- ${ isinstance(parameters, dict) and isinstance(settings, dict) }

templates:
    imports: import millrace.gnuradio
    make: |-
        millrace.gnuradio.block(
            millrace.compile(${source}, ${top} or None, ${device}, **${parameters}),
            inputs=["${in_type.samples}"] * (${num_inputs}),
            outputs=["${out_type.samples}"] * (${num_outputs}),
            buffer=${buffer_bytes})
        self.${id}.update(${settings})
    callbacks:
    - update(${settings})

documentation: |-
    Runs a StreamIt program, which is compiled when the flowgraph starts.

    Parameters are those of the top-level stream, as in dict(rate=samp_rate, taps=taps). They are fixed when it is compiled.

    Settings are calls of its handlers, as in {"Mixer.tune": freq}. Each is made again when its value changes. The port cmd takes the same as a dict, or as a pair of a name and a value.

    The types and the numbers of ports must suit the stream. Short and Byte on a stream of floats stand for samples from -1 to 1.

file_format: 1
