// Writes the SequenceFiles of tests/fixtures/corpus with Hadoop's own writer, and asks Hadoop how it splits them.
// make_corpus.py runs it in that folder.
import java.io.ByteArrayOutputStream;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.compress.*;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.SequenceFileRecordReader;

public class WriteCorpus {
  static final String HAMA = "org.apache.hama.commons.io.VectorWritable";
  static final Configuration SETTINGS = new Configuration();

  /** A row in the layout of Hama's VectorWritable. Entry j of row i is i + j / 4. */
  public static class Row implements Writable {
    static final int WIDTH = 5;
    int index;

    public void write(DataOutput to) throws IOException {
      to.writeInt(WIDTH);
      for (int column = 0; column < WIDTH; ++column) to.writeDouble(index + column / 4.0);
      to.writeBoolean(false);
    }

    public void readFields(DataInput from) throws IOException {
      from.readFully(new byte[8 * from.readInt() + 1]);
    }
  }

  static void write(String name, CompressionType unit, CompressionCodec codec, Writable[][] records)
      throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var writer = SequenceFile.createWriter(SETTINGS,
        SequenceFile.Writer.stream(new FSDataOutputStream(bytes, null)),
        SequenceFile.Writer.keyClass(records[0][0].getClass()), SequenceFile.Writer.valueClass(records[0][1].getClass()),
        SequenceFile.Writer.compression(unit, codec), SequenceFile.Writer.syncInterval(300))) {
      for (var record : records) writer.append(record[0], record[1]);
    }
    // Hama's own class is not at hand, so its name takes the place of ours in the header.
    String own = Row.class.getName();
    String file = bytes.toString(StandardCharsets.ISO_8859_1).replace((char) own.length() + own, (char) HAMA.length() + HAMA);
    Files.writeString(java.nio.file.Path.of(name), file, StandardCharsets.ISO_8859_1);
  }

  static void listSplits(String name, PrintWriter table) throws IOException {
    long size = Files.size(java.nio.file.Path.of(name));
    for (int part = 0; part < 7; ++part) {
      long start = size * part / 7, end = size * (part + 1) / 7;
      var keys = new ArrayList<String>();
      var split = new FileSplit(new Path(name), start, end - start, new String[0]);
      try (var reader = new SequenceFileRecordReader<IntWritable, Row>(SETTINGS, split)) {
        for (var key = new IntWritable(); reader.next(key, new Row());) keys.add(key.toString());
      }
      String ends = keys.isEmpty() ? "-\t-" : keys.get(0) + "\t" + keys.get(keys.size() - 1);
      table.printf("%s\t%d\t%d\t%d\t%s\n", name, start, end, keys.size(), ends);
    }
  }

  public static void main(String[] arguments) throws IOException {
    WritableName.setName(Row.class, HAMA);
    SETTINGS.setInt("io.seqfile.compress.blocksize", 400);
    var rows = new Writable[30][];
    for (int index = 0; index < rows.length; ++index) {
      var row = new Row();
      row.index = index;
      rows[index] = new Writable[] {new IntWritable(index), row};
    }
    var codecs = new java.util.TreeMap<String, CompressionCodec>(Map.of("zlib", new DefaultCodec(),
        "gzip", new GzipCodec(), "bzip2", new BZip2Codec(), "snappy", new SnappyCodec(), "lz4", new Lz4Codec()));
    try (var table = new PrintWriter("SPLITS.tsv")) {
      table.print("file\tstart\tend\trecords\tfirst_key\tlast_key\n");
      write("matrix/plain.seq", CompressionType.NONE, null, rows);
      listSplits("matrix/plain.seq", table);
      for (var codec : codecs.entrySet()) {
        ((org.apache.hadoop.conf.Configurable) codec.getValue()).setConf(SETTINGS);
        for (var unit : new CompressionType[] {CompressionType.RECORD, CompressionType.BLOCK}) {
          String name = "matrix/" + unit.name().toLowerCase() + "_" + codec.getKey() + ".seq";
          write(name, unit, codec.getValue(), rows);
          listSplits(name, table);
        }
      }
    }
    write("records/text_long_block.seq", CompressionType.BLOCK, codecs.get("zlib"), new Writable[][] {
        {new Text("na\u00efve"), new LongWritable(Long.MIN_VALUE)}, {new Text("two words"), new LongWritable(7)}});
    write("records/vint_double_plain.seq", CompressionType.NONE, null, new Writable[][] {
        {new VIntWritable(-113), new DoubleWritable(0.1)}, {new VIntWritable(70000), new DoubleWritable(-2e300)}});
  }
}
