// Reads SequenceFiles of Hama's vectors with Hadoop's own reader, and prints each key and its entries on a line.
import java.io.DataInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.DataOutputBuffer;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.WritableName;

public class PrintRows {
  public static void main(String[] files) throws IOException {
    // The values are read as bytes, so any class can stand for Hama's.
    WritableName.addName(NullWritable.class, "org.apache.hama.commons.io.VectorWritable");
    for (String file : files) {
      try (var reader = new SequenceFile.Reader(new Configuration(), SequenceFile.Reader.file(new Path(file)))) {
        var value = reader.createValueBytes();
        for (var key = new DataOutputBuffer(); reader.nextRaw(key, value) >= 0; key.reset()) {
          var bytes = new ByteArrayOutputStream();
          key.writeTo(bytes);
          value.writeUncompressedBytes(new DataOutputStream(bytes));
          var record = new DataInputStream(new ByteArrayInputStream(bytes.toByteArray()));
          var line = new StringBuilder().append(record.readInt());
          for (int left = record.readInt(); left > 0; --left) line.append(' ').append(record.readDouble());
          System.out.println(line);
        }
      }
    }
  }
}
